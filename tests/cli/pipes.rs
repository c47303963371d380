//! Named pipes in the place of files.

use std::fs::{self, File};
use std::os::unix::process::ExitStatusExt;

use crate::rig::{CHATTER, Folder, HELLO};

fn with_pipes(names: &[&str]) -> Folder {
    let folder = Folder::with(&[("hello.com", HELLO), ("chatter.com", CHATTER)]);
    assert!(folder.tool("mkfifo").args(names).status().unwrap().success());
    folder
}

#[test]
fn a_pipe_with_nobody_at_its_other_end_waits_only_until_the_timeout() {
    let folder = with_pipes(&["pipe", "pipe.png"]);
    let inputs = [
        "pipe",
        "pipe.png",
        "--check pipe",
        "--watch pipe",
        "--boot pipe",
        "--load-state pipe",
        "--soundfont pipe hello",
    ];
    let outputs = [
        "screenshot",
        "screen-text",
        "record",
        "raw-video",
        "wav",
        "card",
        "trace",
        "trace-calls",
        "dump-regions",
        "save-state",
    ];
    for line in inputs.map(String::from).into_iter().chain(outputs.map(|option| format!("--{option} pipe hello"))) {
        folder.run(&format!("--timeout 0.1 {line}")).says(124, "--timeout");
    }
}

#[test]
fn a_reader_that_takes_nothing_holds_the_run_only_until_the_timeout() {
    let folder = with_pipes(&["pipe"]);
    let _reader = File::options().read(true).write(true).open(folder.path("pipe")).unwrap();
    folder.run("--timeout 1 --trace pipe chatter").says(124, "--timeout");
}

#[test]
fn ctrl_c_ends_the_wait_for_a_program() {
    let folder = with_pipes(&["pipe"]);
    let mut jitdos = folder.start(&mut folder.command("pipe"));
    let _writer = File::create(folder.path("pipe")).unwrap();
    assert!(folder.tool("sh").args(["-c", &format!("kill -INT {}", jitdos.0.id())]).status().unwrap().success());
    assert_eq!(jitdos.wait().signal(), Some(2));
}

#[test]
fn pipes_that_are_served_work_as_files() {
    let folder = with_pipes(&["program", "trace"]);
    let mut jitdos = folder.start(&mut folder.command("--trace trace program"));
    fs::write(folder.path("program"), HELLO).unwrap();
    assert_eq!(folder.text("trace").lines().count(), 5);
    assert_eq!(jitdos.wait().code(), Some(7));
}
