//! An empty crate, by which rustc links libjitdos.a into a module with the arguments in link.args. That library has its
//! own copy of `std`.

#![no_std]

#[panic_handler]
fn never_called(_: &core::panic::PanicInfo) -> ! {
    loop {}
}
