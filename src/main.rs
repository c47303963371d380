//! The `jitdos` command.

#[cfg(lacks_wasm_target)]
compile_error!("the feature `web` needs Rust's WebAssembly target: rustup target add wasm32-unknown-unknown");

fn main() -> std::process::ExitCode {
    jitdos::frontend::main()
}
