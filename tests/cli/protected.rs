//! The workbench's tools on a program that goes through every mode of the CPU.

use crate::gdb::debug_in;
use crate::rig::{ENGINES, Folder, assert_has};

fn folder() -> Folder {
    Folder::with(&[("a.asm", include_bytes!("protected.inc"))])
}

#[test]
#[ignore = "needs nasm"]
fn the_trace_follows_each_mode() {
    let folder = folder();
    let [compiled, interpreted] = ENGINES.map(|engine| {
        let ranges = "--trace-range 100-1FF --trace-range 8:1A00-1A4F --trace-range 8:1A62-1AFF";
        folder.run(&format!("{engine} --trace t {ranges} a.asm")).gives(42, "");
        folder.text("t")
    });
    assert_eq!(compiled, interpreted);
    let words = compiled.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_has(&words, &["mov cr0, eax CR0=", "mov esp, 70000h ESP=00070000", "[0010:0006FFFC]=", "=00000029 ; store"]);
    assert_has(&words, &["]=2A ; virtual86", "0018:", "DS=0010 ; flat+4", "; narrow a.asm"]);
}

#[test]
#[ignore = "needs nasm"]
fn the_profile_and_the_check_read_paged_code() {
    let folder = folder();
    let profile = folder.run("--profile --speed 486 --dump-regions r a.asm").stderr;
    assert_has(&profile, &["%  0008:C000", "bswap edx", "; spin.turn  a.asm"]);
    assert_has(&folder.run("--check a.asm").stdout, &["ends with status 42", "486, for `bswap edx` at 0008:C000"]);
}

#[test]
#[ignore = "needs nasm and gdb"]
fn gdb_follows_each_mode_through_the_page_tables() {
    let high = "*(int *) ((int) &result + 0xC0000000)";
    let (watch, set) = (format!("watch {high}"), format!("set {high} += 10"));
    let commands = [
        ["break store", "continue", "regs", "backtrace", "callers", "x/x 0x400000"].as_slice(),
        &[&watch, "continue", "delete", &set, "finish", "break *spin + 0xC0000000", "continue"],
        &["break virtual86", "continue", "regs", "continue"],
    ];
    for engine in ENGINES {
        let (said, status) = debug_in(&folder(), &format!("{engine} a.asm"), &commands.concat());
        assert_has(&said, &["<store>:\tmov    DWORD PTR ds:0xc000", "CS=0008 EIP=00001A"]);
        assert_has(&said, &["call inner", "call outer", "Cannot access memory at address 0x400000", "New value = 41"]);
        assert_has(&said, &["pop    ebx", "mov    ecx,0x493e0", "<virtual86>:\tinc    BYTE PTR ds:0x2", "VM ]"]);
        assert_eq!(status, Some(52));
    }
}
