//! `--trace` and `--trace-calls`.

use crate::rig::{ENGINES, Folder, HELLO, assert_has};

#[test]
fn a_trace_has_a_line_for_each_instruction_with_what_it_changed() {
    let expected = "\
0192:0100  B90200          mov cx, 2                 CX=0002
0192:0103  F3AC            rep lodsb                 AX=0002 CX=0000 SI=0102
0192:0105  F9              stc                       CF=1
0192:0106  CD20            int 20h
";
    for engine in ENGINES {
        Folder::with(&[]).run(&format!("{engine} --trace - --hex B90200F3ACF9CD20")).gives(0, expected);
    }
}

#[test]
fn a_trace_keeps_to_its_range_and_limit_and_repeats() {
    let folder = Folder::with(&[]);
    let [first, second] = ENGINES.map(|engine| {
        // again: in al, 40h; nop; jmp again
        let line = format!("{engine} --seconds 0.1 --trace t --trace-range 100-101 --trace-limit 500 --hex E44090EBFB");
        folder.run(&line).says(0, "--trace-limit");
        folder.text("t")
    });
    assert_eq!(first, second);
    assert_eq!((first.lines().count(), first.matches("in al, 40h").count()), (500, 500));
}

#[test]
fn calls_are_logged_with_names_arguments_and_results() {
    let folder = Folder::with(&[("a.com", &[&b"\xB4\x3D\xBA\x19\x01\xCD\x21"[..], HELLO, b"none.txt\0"].concat())]);
    folder.run("--trace-calls calls a");
    let calls = folder.text("calls");
    assert_has(&calls, &["0192:0105  INT 21h/3Dh  open", "\"none.txt\"", "-> AX=0002 CF=1", "(exit status 7)"]);
    assert_eq!(calls.lines().count(), 3);
}

#[test]
fn a_trace_shows_the_memory_that_was_written() {
    // mov ax, 1234h; push ax; mov [200h], al; mov di, 300h; mov cx, 100; rep stosw; mov ax, 12h; int 10h;
    // push 0A000h; pop es; stosb; int 20h
    let hex = "B8341250A20002BF0003B96400F3ABB81200CD106800A007AACD20";
    for engine in ENGINES {
        let trace = Folder::with(&[]).run(&format!("{engine} --headless --trace - --hex {hex}")).stdout;
        let stretch = format!("[0192:0300]={}...(200 bytes)\n", "1234,".repeat(8));
        assert_has(
            &trace,
            &["SP=FFFC [0192:FFFC]=1234\n", " [0192:0200]=34\n", &stretch, "int 10h\n", "[A000:03C8]=??\n"],
        );
    }
}

#[test]
fn a_trace_goes_on_into_32_bit_code() {
    // cli; lgdt [cs:gdtr]; mov eax, cr0; inc ax; mov cr0, eax; jmp 8:wide; gdtr: ...; wide: mov eax, 5; hlt
    let hex = "FA2E0F011613010F20C0400F22C0EA210108000F00311A0000FFFF2019009ACF00B805000000F4";
    for engine in ENGINES {
        let ended = Folder::with(&[]).run(&format!("{engine} --trace - --hex {hex}"));
        ended.says(126, "at 0008:00000126: F4");
        assert_has(&ended.stdout, &["CR0=", "\n0008:00000121  B805000000  ", "mov eax, 5  ", " EAX=00000005\n"]);
    }
}
