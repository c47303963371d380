//! The `jitdos` command.

fn main() {}
