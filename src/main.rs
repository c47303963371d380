//! The `jitdos` command.

#[cfg(lacks_wasm_target)]
compile_error!("the feature `web` needs Rust's WebAssembly target: rustup target add wasm32-unknown-unknown");

fn main() -> std::process::ExitCode {
    // minifb takes Wayland wherever there is one, but only its X11 window has a title bar on every desktop, and only that
    // can fill the screen and capture the mouse.
    if std::env::var_os("DISPLAY").is_some_and(|name| !name.is_empty()) {
        // SAFETY: there is no other thread yet.
        unsafe { std::env::remove_var("WAYLAND_DISPLAY") };
    }
    jitdos::frontend::main()
}
