//! `--save-state` and `--load-state`.

use crate::rig::{ENGINES, Folder, HELLO, finish};

/// In mode 13h, with a note on the AdLib: draws the byte of port 60h, and sounds the speaker by it.
const PLAYER: &[u8] =
    b"\xB0\x13\xCD\x10\x68\x00\xA0\x07\xBA\x88\x03\xBE\x2A\x01\xB1\x04\x6E\x42\x6E\x4A\xE2\xFA\xB0\x03\xE6\x61\
\xE4\x60\x00\xC3\x88\xD8\xAA\xE6\x42\xB5\x10\xE2\xFE\xEB\xF1\x90\x23\x21\x63\xF0\xA0\x44\xB0\x32";
const WAV_HEADER: usize = 44;

#[test]
fn two_runs_joined_by_a_state_are_one_run_in_either_engine() {
    let folder = Folder::with(&[("a.com", PLAYER)]);
    let run = |keys: &str, line: &str| {
        finish(folder.command("--headless --keys").arg(keys).args(line.split_whitespace()), b"").gives(0, "")
    };
    run("300ms a", "--cycles 777 --seconds 0.4 --screenshot whole.png --wav whole.wav a");
    for (one, other) in [(ENGINES[0], ENGINES[1]), (ENGINES[1], ENGINES[0])] {
        run("1s", &format!("{one} --cycles 777 --seconds 0.2 --save-state s --wav first.wav a"));
        run("100ms a", &format!("{other} --load-state s --seconds 0.2 --screenshot last.png --wav last.wav"));
        assert!(folder.picture("last.png") == folder.picture("whole.png"));
        let [first, last, whole] =
            ["first.wav", "last.wav", "whole.wav"].map(|name| folder.read(name).split_off(WAV_HEADER));
        assert!(last.iter().any(|&byte| byte != 0) && [first, last].concat() == whole);
    }
    assert!(folder.read("s").len() < 50_000);
    run("1s", "--load-state s --save-state s --seconds 0.1");
}

#[test]
fn a_state_that_cannot_be_used_is_refused_with_its_name_and_the_cause() {
    let folder = Folder::with(&[("hello.com", HELLO)]);
    folder.run("--save-state s hello").gives(7, "Hello");
    let state = folder.read("s");
    folder.write("cut", &state[..state.len() - 1]);
    folder.write("long", &[&state[..], &[0]].concat());
    for (name, cause) in [("cut", "it is truncated"), ("long", "it is too large"), ("hello.com", "it is not a jitdos")]
    {
        folder.run(&format!("--load-state {name}")).says(125, &format!("cannot load {name}: {cause}"));
    }
    folder.run("--load-state s --screen-text s").says(125, "uses that file twice");
    folder.run("--save-state hello.com hello").says(2, "that is a program's name");

    let sector = |filler| [&[0xEB, 0xFE][..], &[filler; 508], &[0x55, 0xAA]].concat();
    folder.write("a.img", &sector(0));
    folder.run("--headless --speed xt --seconds 0.01 --save-state s --boot a.img").gives(0, "");
    folder.write("a.img", &sector(1));
    folder.run("--headless --load-state s --boot a.img").says(125, "a.img has changed");
    folder.run("--headless --load-state s --seconds 0.01").gives(0, "");
}

#[cfg(unix)]
#[test]
fn a_save_that_does_not_fit_leaves_the_old_state_whole() {
    let folder = Folder::with(&[("hello.com", HELLO), ("s", b"old")]);
    folder.run_short_of_room(1, "--save-state s hello.com").says(125, "cannot write s");
    assert_eq!((folder.text("s"), std::fs::read_dir(folder.path("")).unwrap().count()), ("old".into(), 2));
}

#[test]
fn a_pc_that_has_ended_does_not_replace_one_that_can_go_on() {
    // Waits for a key, and ends with status 7.
    let folder = Folder::with(&[("a.com", b"\xB4\x00\xCD\x16\xB8\x07\x4C\xCD\x21")]);
    folder.run("--headless --speed 386 --seconds 0.1 --save-state s a.com").gives(0, "");
    let good = folder.read("s");
    folder.run("--headless --load-state s --save-state s --keys a --seconds 1").says(7, "s keeps the state");
    assert!(folder.read("s") == good);
}
