//! Tests of the command, from outside. Those that need another program, such as GDB, are ignored unless asked for.

mod bad_input;
mod bundles;
mod capture;
mod card;
mod changes;
mod check;
mod disks;
mod dos;
mod drives;
#[cfg(unix)]
mod endings;
mod folder_disks;
mod games;
mod gdb;
#[path = "../support/iso.rs"]
mod iso;
#[path = "../support/kernel_files.rs"]
mod kernel_files;
mod kernels;
mod media;
mod old_states;
#[cfg(unix)]
mod pipes;
mod printing;
mod protected;
mod rig;
mod running;
mod sharing;
mod source;
mod states;
#[cfg(unix)]
mod terminal;
mod trace;
mod watch;
#[cfg(target_os = "linux")]
mod window;
