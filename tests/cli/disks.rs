//! Disk images and the serial port, from the command line.

use std::fs::{self, File};

use crate::iso;
use crate::rig::{Folder, HELLO, finish};

/// Writes this sector to the next one, on the drive that it came from.
const COPY_SELF: &[u8] = b"\xB8\x01\x03\xBB\x00\x7C\xB9\x02\x00\xCD\x13";
/// AX=5307h, BX=1, CX=3; int 15h
pub const POWER_OFF: &[u8] = b"\xB8\x07\x53\xBB\x01\x00\xB9\x03\x00\xCD\x15";
/// Sends each byte of COM1 back with 1 added, until a full stop.
const NEXT_LETTER: &[u8] = b"\x31\xD2\xB4\x02\xCD\x14\x84\xE4\x78\xF8\x3C.\x74\x07\x40\xB4\x01\xCD\x14\xEB\xED";

pub fn disk(code: &[&[u8]], size: usize) -> Vec<u8> {
    let mut image = code.concat();
    image.resize(size, 0);
    image[510..512].copy_from_slice(&[0x55, 0xAA]);
    image
}

#[test]
fn a_boot_menu_can_count_down_though_no_key_will_come() {
    // mov dword [70h], 7C0Dh; mov ah, 0; int 16h; and then the handler of INT 1Ch.
    let menu = b"\x66\xC7\x06\x70\x00\x0D\x7C\x00\x00\xB4\x00\xCD\x16";
    let folder =
        Folder::with(&[("on.img", &disk(&[menu, POWER_OFF], 512)), ("stuck.img", &disk(&[menu, b"\xCF"], 512))]);
    folder.run("--headless --speed 386 on.img").gives(0, "");
    folder.run("--headless --speed 386 stuck.img").says(126, "input has ended");
}

#[test]
fn a_program_that_is_plainly_a_disk_is_booted() {
    let [sector, floppy, hard_disk] = [512, 1440 << 10, 5 << 20].map(|size| disk(&[POWER_OFF], size));
    let folder = Folder::with(&[("boot.bin", &sector), ("os", &floppy), ("BIG.IMG", &hard_disk)]);
    for name in ["boot.bin", "os", "big.img"] {
        folder.run(&format!("--headless {name}")).gives(0, "");
    }
    folder.run("os --headless").says(2, "options before it");
}

#[test]
fn a_hard_disk_is_saved_only_when_asked() {
    let before = disk(&[COPY_SELF, POWER_OFF], 5 << 20);
    let folder = Folder::with(&[("hd.img", &before)]);
    File::options().write(true).open(folder.path("hd.img")).unwrap().set_len(6 << 20).unwrap();
    for (option, second) in [("", &before[512..1024]), ("--save-disk", &before[..512])] {
        assert_eq!(folder.run(&format!("--headless {option} hd.img")).status, Some(0));
        assert!(folder.read("hd.img") == [&before[..512], second, &vec![0; (6 << 20) - 1024]].concat());
    }
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn a_save_that_finds_no_room_leaves_the_image_as_it_was() {
    let before = disk(&[COPY_SELF, POWER_OFF], 5 << 20);
    let folder = Folder::with(&[("hd.img", &before)]);
    let ended = folder.run_short_of_room(1000, "--headless --save-disk hd.img");
    ended.says(125, "hd.img, which is left as it was");
    ended.says(125, "--export-changes NEW --generation scripted hd.img");
    assert!(folder.read("hd.img") == before);
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 1);
}

#[test]
fn a_bad_image_is_refused_with_its_name_and_true_size() {
    let folder = Folder::with(&[("odd.img", &disk(&[], 5_000_001)), ("ok.img", &disk(&[POWER_OFF], 512))]);
    for (line, status, part) in [
        ("--boot odd.img", 125, "odd.img: its size, 5000001 bytes"),
        ("--disk odd.img ok.img", 125, "odd.img: its size"),
        ("--cdrom ok.img --hex C3", 125, "not an ISO 9660 image"),
        ("--rom odd.img", 125, "5000001 bytes"),
        ("--disk ok.img --disk ok.img ok.img", 125, "no drive for it"),
        ("--save-disk --disk ok.img ok.img", 125, "uses that file twice"),
        ("--save-disk --hex C3", 2, "needs a disk"),
    ] {
        folder.run(&format!("--headless {line}")).says(status, part);
    }
}

#[test]
fn com1_joins_the_standard_streams_even_with_no_display() {
    let folder = Folder::with(&[("os.img", &disk(&[NEXT_LETTER, POWER_OFF], 512))]);
    finish(&mut folder.command("--serial - os.img"), b"HAL.").gives(0, "IBM");
}

#[test]
fn a_dos_program_can_write_com1_to_a_file() {
    let folder = Folder::with(&[("a.com", b"\xBA\xF8\x03\xB0!\xEE\xC3")]);
    folder.run("--serial log a.com").gives(0, "");
    assert_eq!(folder.text("log"), "!");
}

#[test]
fn a_cd_is_d_wherever_the_program_is_and_can_hold_the_program() {
    let mut cd = iso::cd(0, &[0; 512]);
    let name = cd.windows(10).position(|bytes| bytes == b"README.TXT").unwrap();
    cd[name..][..10].copy_from_slice(b"README.COM");
    cd[22 * iso::SECTOR..][..HELLO.len()].copy_from_slice(HELLO);
    let folder = Folder::with(&[("cd.iso", &cd), ("run.bat", b"@d:\\data\\readme"), ("c/empty", b"")]);
    for program in ["d:data\\readme", "run.bat"] {
        folder.run(&format!("--drive C=c --cdrom cd.iso {program}")).gives(7, "Hello");
    }
}

#[test]
fn after_eject_in_a_script_the_hard_disk_boots() {
    let floppy = disk(&[b"\xB4\x00\xCD\x16\xCD\x19"], 360 << 10); // wait for a key, and boot again
    let folder = Folder::with(&[("a.img", &floppy), ("b.img", &floppy), ("c.img", &disk(&[POWER_OFF], 1 << 20))]);
    let run = |keys| {
        let options = "--headless --speed 386 --swap b.img --disk c.img --boot a.img --keys";
        finish(folder.command(options).arg(keys), b"")
    };
    run("100ms enter").says(126, "input has ended");
    run("eject 100ms enter").gives(0, "");
}

#[test]
fn another_emulators_disk_is_told_its_format_and_how_to_convert_it() {
    let formats: [(&str, usize, &[u8], &str); 4] = [
        ("a.qcow2", 0, b"QFI\xFB", "a QCOW image"),
        ("a.vdi", 0x40, b"\x7F\x10\xDA\xBE", "a VDI image"),
        ("a.vmdk", 0, b"KDMV", "a VMDK image"),
        ("a.vhd", 0, b"conectix", "a dynamic VHD image"),
    ];
    for (name, offset, magic, format) in formats {
        // This is the size of a floppy too.
        let mut image = vec![0; 320 << 10];
        image[offset..][..magic.len()].copy_from_slice(magic);
        let ended = Folder::with(&[(name, &image), ("a.img", b"taken")]).run(&format!("--headless {name}"));
        ended.says(125, format);
        ended.says(125, &format!("qemu-img convert -O raw {name} a.raw.img"));
    }
}
