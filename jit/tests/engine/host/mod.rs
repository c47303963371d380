//! Both engines against the processor that runs the tests.

mod integer;
mod vector;
mod vector_chip;
mod x87;
mod x87_chip;
