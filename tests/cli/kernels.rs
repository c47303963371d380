//! Booting a kernel with no disk.

use crate::kernel_files::{bz_image, elf, flat, multiboot_2};
use crate::rig::{ENGINES, Folder, assert_has};

/// `mov al, 3; out 0F4h, al`, which ends the run with status 7.
pub const EXIT: &[u8] = b"\xB0\x03\xE6\xF4";
/// Sends the 16 KiB at EBX to port E9h: `mov esi, ebx; mov ecx, 4000h; mov dx, 0E9h; rep outsb`.
const SEND_INFORMATION: &[u8] = b"\x89\xDE\xB9\x00\x40\x00\x00\x66\xBA\xE9\x00\xF3\x6E";
/// Sends the first module: `mov eax, [ebx+24]; mov esi, [eax]; mov ecx, [eax+4]; sub ecx, esi`, and then as above.
const SEND_MODULE: &[u8] = b"\x8B\x43\x18\x8B\x30\x8B\x48\x04\x29\xF1\x66\xBA\xE9\x00\xF3\x6E";

fn dword(bytes: &[u8], offset: usize) -> usize {
    u32::from_le_bytes(bytes[offset..][..4].try_into().unwrap()) as usize
}

/// Boots a kernel that ends with [`EXIT`], and gives what it has sent.
fn sent(kernel: &[u8], options: &[&str]) -> Vec<u8> {
    let folder = Folder::with(&[("kernel", kernel), ("one", b"first"), ("two words", b"second")]);
    let mut command = folder.command("--headless --serial sent --kernel kernel");
    crate::rig::finish(command.args(options), b"").gives(7, "");
    folder.read("sent")
}

#[test]
fn a_multiboot_kernel_is_told_its_command_line_modules_and_memory() {
    let options = ["--memory", "8", "--append", "a b", "--initrd", "one x=1,two words"];
    let info = sent(&flat(&[SEND_INFORMATION, EXIT].concat(), None), &options);
    // The command line is the first thing after the structure.
    let behind = |pointer: &[u8]| &info[dword(pointer, 0) - dword(&info, 16) + 120..];
    assert!(behind(&info[16..]).starts_with(b"kernel a b\0"));
    assert_eq!((dword(&info, 0) & 0x4D, dword(&info, 8), dword(&info, 20)), (0x4D, 7 << 10, 2));
    let modules = behind(&info[24..]);
    assert_eq!([0, 4, 16, 20].map(|offset| dword(modules, offset)), [0x10_1000, 0x10_1005, 0x10_2000, 0x10_2006]);
    assert!(behind(&modules[8..]).starts_with(b"one x=1\0") && behind(&modules[24..]).starts_with(b"two words\0"));
    let mut map = behind(&info[48..])[..dword(&info, 44)].chunks(24);
    assert!(map.any(|range| [4, 12, 20].map(|offset| dword(range, offset)) == [1 << 20, 7 << 20, 1]));
}

#[test]
fn an_elf_is_loaded_at_its_physical_addresses_with_its_module() {
    for engine in ENGINES {
        let options: Vec<&str> = ["--initrd", "two words"].into_iter().chain(engine.split_whitespace()).collect();
        assert_eq!(sent(&elf(&[SEND_MODULE, EXIT].concat()), &options), b"second");
    }
}

#[test]
fn a_kernel_gets_the_nearest_video_mode_at_its_depth() {
    let info = sent(&flat(&[SEND_INFORMATION, EXIT].concat(), Some([810, 600, 32])), &[]);
    assert_eq!([88, 96, 100, 104].map(|offset| dword(&info, offset)), [0x4000_0000, 3200, 800, 600]);
    assert_eq!(info[108..118], [32, 1, 0, 0, 16, 8, 8, 8, 0, 8]);
}

#[test]
fn multiboot_2_has_tags() {
    let info = sent(&multiboot_2(&[SEND_INFORMATION, EXIT].concat()), &["--append", "quiet", "--initrd", "one"]);
    let (mut tags, mut offset) = (Vec::new(), 8);
    while offset < dword(&info, 0) {
        tags.push((dword(&info, offset), &info[offset + 8..offset + dword(&info, offset + 4)]));
        offset += dword(&info, offset + 4).next_multiple_of(8);
    }
    assert_eq!(tags.iter().map(|tag| tag.0).collect::<Vec<_>>(), [1, 2, 3, 4, 6, 8, 14, 0]);
    assert_eq!((tags[0].1, &tags[2].1[8..]), (&b"quiet\0"[..], &b"one\0"[..]));
}

#[test]
fn a_bzimage_starts_in_its_setup_code_with_its_command_line_and_initrd() {
    // mov si, [228h]; mov cx, 8; mov dx, 0E9h; rep outsb; mov si, 218h; mov cl, 8; rep outsb
    let code = b"\x8B\x36\x28\x02\xB9\x08\x00\xBA\xE9\x00\xF3\x6E\xBE\x18\x02\xB1\x08\xF3\x6E";
    let options = ["--memory", "8", "--append", "ro vga=1", "--initrd", "one", "--initrd", "two words"];
    let sent = sent(&bz_image(&[code, EXIT].concat()), &options);
    assert_eq!((&sent[..8], dword(&sent, 8), dword(&sent, 12)), (&b"ro vga=1"[..], 0x7F_F000, 14));
}

#[test]
fn a_reset_loads_the_kernel_afresh() {
    // inc byte [600h]; inc byte [100020h]; mov al, [100020h]; out 0E9h, al; cmp byte [600h], 3; je exit;
    // mov al, 0FEh; out 64h, al; jmp $
    let code = b"\xFE\x05\x00\x06\0\0\xFE\x05\x20\0\x10\0\xA0\x20\0\x10\0\xE6\xE9\x80\x3D\x00\x06\0\0\x03\x74\x06\
                 \xB0\xFE\xE6\x64\xEB\xFE";
    assert_eq!(sent(&flat(&[code, EXIT].concat(), None), &[]), [1, 1, 1]);
}

#[test]
fn port_f4h_means_nothing_to_a_dos_program() {
    Folder::with(&[("a.com", &[EXIT, b"\xC3"].concat())]).run("a.com").gives(0, "");
}

#[test]
fn an_elfs_symbols_name_the_trace_and_a_fault() {
    let folder = Folder::with(&[("kernel", &elf(b"\x90\x0F\x0B"))]);
    folder.run("--headless --trace trace kernel").says(126, "ud2  ; kmain+0x1");
    assert_has(&folder.text("trace"), &["; kmain\n", "; kmain+0x1\n"]);
}

#[test]
fn a_kernel_that_cannot_run_is_refused_with_the_cause() {
    let changed = |mut file: Vec<u8>, offset: usize, byte| {
        file[offset] = byte;
        file
    };
    let refusals = [
        (changed(elf(EXIT), 4, 2), "64-bit ELF file, and jitdos is a 32-bit PC"),
        (changed(bz_image(EXIT), 0x236, 1), "x86-64, and jitdos is a 32-bit PC"),
        (changed(flat(EXIT, None), 8, 0), "wrong checksum"),
        (changed(flat(EXIT, None), 27, 0x10), "needs 256 MiB"),
        (elf(EXIT)[..98].to_vec(), "cut short"),
        (EXIT.to_vec(), "no Multiboot header"),
    ];
    for (file, cause) in refusals {
        Folder::with(&[("kernel", &file)]).run("--headless --kernel kernel").says(125, cause);
    }
}

#[test]
fn watch_boots_the_kernel_again_when_a_module_changes() {
    let folder = Folder::with(&[("kernel", &flat(&[SEND_MODULE, EXIT].concat(), None)), ("module", b"old")]);
    let _running = folder.start(&mut folder.command("--headless --serial - --watch --kernel kernel --initrd module"));
    folder.await_text("stderr", "ended with status 7");
    folder.write("module", b"new");
    folder.await_text("stdout", "oldnew");
}

#[test]
fn exceptions_and_ports_are_logged() {
    // mov dx, 3FDh; in al, dx; in al, dx; out 80h, al; mov ax, 48h; mov ds, eax
    let folder = Folder::with(&[("kernel", &elf(b"\x66\xBA\xFD\x03\xEC\xEC\xE6\x80\x66\xB8\x48\x00\x8E\xD8"))]);
    for engine in ENGINES {
        folder
            .run(&format!("--headless {engine} --trace-exceptions faults --trace-ports ports kernel"))
            .says(126, "triple");
        assert_eq!(
            folder.text("faults"),
            "0008:0010006C  0Dh general protection fault, error code 0048h  ; kmain+0xc\n"
        );
        assert_eq!(folder.text("ports"), "in  03FD -> 60        COM1\n".repeat(2) + "out 0080 <- 60        delay\n");
    }
}

#[test]
fn a_guest_that_tries_long_mode_is_told_that_the_pc_is_32_bit() {
    // mov ecx, 0C0000080h; rdmsr; or ah, 1; wrmsr
    let kernel = flat(&[b"\xB9\x80\0\0\xC0\x0F\x32\x80\xCC\x01\x0F\x30", EXIT].concat(), None);
    Folder::with(&[("kernel", &kernel)]).run("--headless --kernel kernel").says(7, "jitdos is a 32-bit PC");
}

#[test]
#[ignore = "needs gdb"]
fn gdb_shows_a_kernels_pages_tables_and_exceptions() {
    // Maps 0 and C000_0000h to the first 4 MiB, with the directory at 2000h, and then reads 40_0000h.
    let code = b"\xB8\x83\0\0\0\xA3\x00\x20\0\0\xA3\x00\x2C\0\0\xB0\x10\x0F\x22\xE0\x66\xB8\x00\x20\x0F\x22\xD8\
                 \x0F\x20\xC0\x0F\xBA\xE8\x1F\x0F\x22\xC0\xE6\x80\xA1\0\0\x40\0";
    let commands = ["info address kmain", "continue", "page kmain", "page $cr2", "monitor pages", "monitor gdt"];
    let more =
        ["monitor exceptions", "monitor ports", "monitor physical 0x100000 4", "monitor memory physical", "x/x 0x2C00"];
    let folder = Folder::with(&[("kernel", &elf(code))]);
    let (said, _) = crate::gdb::debug_in(&folder, "--headless kernel", &[&commands[..], &more, &["kill"]].concat());
    let expected = [
        "0xc0100060",
        "PDE   300 at 00002C00 = 00000083  present writable large\nC0100060 is at physical 00100060: supervisor, writable",
        "00400000 is not mapped",
        "C0000000-C03FFFFF  00000000     4096 KiB",
        "0008  base 00000000  limit FFFFFFFF  32-bit code, ring 0",
        "0Eh page fault, error code 0000h, address 00400000h  ; kmain+0x27",
        "out 0080 <- 11",
        "00100000  7F 45 4C 46",
        "0x2c00:\t0x00000083",
    ];
    assert_has(&said, &expected);
}
