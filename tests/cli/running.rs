//! Ordinary runs.

use std::io::Read;
use std::process::Stdio;

use crate::rig::{CHATTER, ENGINES, Folder, HELLO, JITDOS, Running, assert_has, await_part, finish};

/// Prints its command tail.
const TAIL: &[u8] = b"\xB4\x40\x43\x8A\x0E\x80\x00\xBA\x81\x00\xCD\x21\xC3";
/// Copies standard input to standard output.
const CAT: &[u8] = b"\xB4\x3F\x31\xDB\xB9\x00\x01\xBA\x00\x02\xCD\x21\x91\xE3\x07\xB4\x40\x43\xCD\x21\xEB\xEA\xC3";

#[test]
fn a_console_program_is_found_in_any_case_and_behaves_like_a_command() {
    let folder = Folder::with(&[("Bin/Hello.COM", HELLO)]);
    for name in ["Bin/Hello.COM", "bin/hello.com", "BIN/HELLO"] {
        ENGINES.iter().for_each(|engine| folder.run(&format!("{engine} {name}")).gives(7, "Hello"));
    }
}

#[test]
fn everything_after_the_program_is_its_tail() {
    Folder::with(&[("tail.com", TAIL)]).run("tail --help /x Mixed;").gives(0, " --help /x Mixed;");
}

#[test]
fn a_pipe_passes_through_unchanged() {
    let text = "one\ntwo\r\n\u{1A}é\t\u{3}";
    finish(&mut Folder::with(&[("cat.com", CAT)]).command("cat"), text.as_bytes()).gives(0, text);
}

#[test]
fn a_batch_file_sees_the_environment_and_passes_its_status_on() {
    let folder = Folder::with(&[("go.bat", b"@echo %who% %1\n@hello\n"), ("hello.com", HELLO)]);
    folder.run("--env who=me go too").gives(7, "me too\r\nHello");
}

#[test]
fn hex_is_taken_as_people_paste_it() {
    for hex in
        ["b8074ccd21", "0xB8, 0x07, 0x4C,\r\n0xCD, 0x21", "0B8h 07h 4Ch 0CDh 21h", "00000000: b807 4ccd 21  ..L.!"]
    {
        finish(Folder::with(&[]).command("--hex").arg(hex), b"").gives(7, "");
    }
}

#[test]
fn the_snake_turns_at_an_arrow_key_and_ends_at_escape() {
    let folder = Folder::with(&[]);
    let head_row = |keys: &str| {
        let mut command = folder.command("--headless --speed at --seconds 1 --screen-text - --demo snake");
        let screen = finish(command.args(["--keys", keys]), b"").stdout;
        screen.lines().position(|line| line.contains('☻'))
    };
    assert!(head_row("200ms up").unwrap() < head_row("200ms down").unwrap());
    assert_eq!(head_row("200ms esc"), None);
}

#[test]
fn both_engines_draw_the_same_tunnel() {
    let folder = Folder::with(&[]);
    let [compiled, interpreted] = ENGINES.map(|engine| {
        let line = format!("{engine} --headless --speed 100mips --seconds 0.5 --screenshot a.png --demo tunnel");
        folder.run(&line).gives(0, "");
        folder.picture("a.png")
    });
    assert!(compiled == interpreted && compiled.1.iter().any(|&pixel| pixel != compiled.1[0]));
}

#[test]
fn the_reports_on_performance_describe_the_run() {
    let folder = Folder::with(&[("loop.com", b"\x90\x40\x01\xC3\xEB\xFB")]);
    let counted = folder.run("--headless --cycles 1000 --seconds 0.05 --interp --stats --profile loop");
    assert_has(&counted.stderr, &["50000 instructions", " 0.0% compiled", "the compiler is off", "add bx, ax"]);
    let compiled = folder.run("--headless --seconds 2 --profile --dump-regions regions loop");
    assert_has(&compiled.stderr, &["0192:0101  compiled"]);
    assert_has(&folder.text("regions"), &["; region 0192:01", "iadd"]);
}

/// The instructions that `--stats` reports, and the percentage of them that ran compiled.
fn counted(folder: &Folder, line: &str) -> (u64, f64) {
    let report = folder.run(&format!("--headless --stats {line}")).stderr;
    let number_before = |unit| report.split_once(unit).unwrap().0.rsplit(' ').next().unwrap();
    (number_before(" instructions").parse().unwrap(), number_before("% compiled").parse().unwrap())
}

#[test]
fn stats_leave_out_what_ran_before_a_state_was_loaded() {
    // again: inc ax; add bx, ax; jmp again
    let folder = Folder::with(&[("loop.com", b"\x40\x01\xC3\xEB\xFB")]);
    assert_eq!(counted(&folder, "--cycles 10000 --seconds 1 --save-state s loop").0, 10_000_000);
    let (instructions, compiled) = counted(&folder, "--load-state s --seconds 0.1");
    assert_eq!(instructions, 1_000_000);
    assert!((50.0..=100.0).contains(&compiled), "{compiled}");
}

#[test]
fn stats_leave_out_the_time_in_which_a_program_only_waits() {
    let programs: [(&str, &[u8]); 5] = [
        // again: sti; hlt; jmp again
        ("halt.com", b"\xFB\xF4\xEB\xFC"),
        // again: jmp again
        ("spin.com", b"\xEB\xFE"),
        // mov ah, 0; int 16h
        ("key.com", b"\xB4\x00\xCD\x16"),
        // again: mov ah, 1; int 16h; jmp again
        ("poll.com", b"\xB4\x01\xCD\x16\xEB\xFA"),
        // mov dx, 3DAh; wait for the retrace to begin, and then to end, for ever
        ("retrace.com", b"\xBA\xDA\x03\xEC\xA8\x08\x74\xFB\xEC\xA8\x08\x75\xFB\xEB\xF4"),
    ];
    let folder = Folder::with(&programs);
    for (name, _) in programs {
        // A thousandth of the 100,000,000 cycles that pass.
        let (instructions, _) = counted(&folder, &format!("--speed 100mips --seconds 1 --keys 5s {name}"));
        assert!((1..100_000).contains(&instructions), "{name}: {instructions}");
    }
}

#[test]
fn help_opens_with_examples_and_the_other_references_follow_the_options() {
    let print = |arguments: &[&str]| finish(Folder::with(&[]).tool(*JITDOS).args(arguments), b"").stdout;
    assert!(print(&["--help"]).starts_with("Examples:"));
    assert_has(&print(&["--man"]), &[".TH jitdos", "trace\\-calls"]);
    for shell in ["bash", "zsh", "fish"] {
        assert_has(&print(&["--completions", shell]), &["screen-text"]);
    }
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let folder = Folder::with(&[("chatter.com", CHATTER)]);
    let mut jitdos = folder.command("chatter").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    jitdos.stdout.take().unwrap().read_exact(&mut [0; 100]).unwrap();
    let ended = jitdos.wait_with_output().unwrap();
    assert_eq!((ended.status.code(), ended.stderr), (Some(141), vec![]));
}

#[test]
fn a_reader_that_stalls_does_not_outlast_the_timeout() {
    let folder = Folder::with(&[("chatter.com", CHATTER)]);
    let mut command = folder.command("--timeout 1 chatter");
    let mut jitdos = Running(command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
    await_part("124", || format!("{:?}", jitdos.0.try_wait().unwrap().and_then(|status| status.code())));
}
