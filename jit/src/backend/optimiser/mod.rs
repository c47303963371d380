//! From Cranelift IR to x86-64, by the weights of its blocks.
//!
//! A region is a few hot paths with an exit beside almost every access. Cranelift takes no profile, so it works out on
//! those paths what only the exits need, spills what the paths need, and breaks them up with jumps. Here the busiest
//! path has the first say in each of those choices.
//!
//! The stages are `import` (with `simplify` and `vector`), `schedule` (with `select`), `liveness`, `emit` (with `registers` and
//! `moves`) and `layout`.

mod emit;
mod generator;
mod graph;
mod import;
mod layout;
mod liveness;
mod moves;
mod program;
mod registers;
mod schedule;
mod select;
mod simplify;
mod vector;
mod x87;

pub(super) use self::generator::Optimiser;
