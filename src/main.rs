//! The `jitdos` command.

fn main() -> std::process::ExitCode {
    jitdos::frontend::main()
}
