//! Floppies and CDs under the built-in DOS, images as they are found, and swapping.

use std::io::Write;

use crate::disks::{POWER_OFF, disk};
use crate::iso;
use crate::rig::{Folder, assert_has, finish};

/// An empty 1.44 MB floppy, which does not boot.
pub fn floppy() -> Vec<u8> {
    let mut image = disk(
        &[b"\xEB\x3C\x90JITDOS  \x00\x02\x01\x01\x00\x02\xE0\x00\x40\x0B\xF0\x09\x00\x12\x00\x02\x00"],
        1440 << 10,
    );
    for table in [1, 10] {
        image[table * 512..][..3].copy_from_slice(&[0xF0, 0xFF, 0xFF]);
    }
    image
}

/// A folder with the floppies one.img and two.img, each with its name in the file NAME.
fn with_floppies() -> Folder {
    let folder = Folder::with(&[("one.img", &floppy()), ("two.img", &floppy())]);
    for name in ["one", "two"] {
        folder.run(&format!("--save-disk --drive A={name}.img command /c echo {name}>a:name")).gives(0, "");
    }
    folder
}

#[test]
fn a_floppy_is_a_drive_whose_changes_are_kept() {
    let big: Vec<u8> = (0..700_000_u32).map(|at| (at % 251) as u8).collect();
    let script = b"@echo off\nmd a:sub\nfor %%a in (a b c d e f g h i j k l m n o p q) do echo %%a>a:sub\\%%a\n\
        copy big a:one>nul\ncopy big a:two>nul\ncopy big a:three\ndel a:one\nmove a:two a:sub\\big>nul\ncopy big a:four>nul";
    let folder = Folder::with(&[("a.img", &floppy()), ("big", &big), ("t.bat", script)]);
    let run = |command: &str| folder.run(&format!("--drive A=a.img {command}"));
    assert_eq!(run("t.bat").stderr, "Insufficient disk space\r\n");
    run("command /c dir /b /on a:").gives(0, "FOUR\r\nSUB\r\n");
    run("command /c type a:sub\\q").gives(0, "q\r\n");
    run("command /c copy a:sub\\big back");
    assert!(folder.read("back") == big && folder.read("a.img") == floppy());
    folder.run("--read-only --drive A=a.img command /c del a:four").says(1, "Access denied");
    folder.run("--drive A=big command").says(125, "big");
}

#[test]
fn a_floppys_folder_of_thousands_of_files_stays_right_as_they_come_and_go() {
    let names: Vec<String> = (0..2000).map(|number| format!("{number}.TXT")).collect();
    let making: String = names.iter().map(|name| format!("echo {name}>a:sub\\{name}\n")).collect();
    // The second SUB gets the first one's cluster.
    let script = format!(
        "@echo off\nmd a:sub\necho x>a:sub\\old\ndeltree /y a:sub>nul\nmd a:sub\n{making}\
        del a:sub\\1*.txt\nren a:sub\\2.txt two\necho again>a:sub\\1.txt\ndir /b a:sub"
    );
    let folder = Folder::with(&[("a.img", &floppy()), ("t.bat", script.as_bytes())]);
    let rest = names.iter().skip(3).filter(|name| !name.starts_with('1'));
    let listing = rest.fold("0.TXT\r\nTWO\r\n1.TXT\r\n".to_owned(), |text, name| text + name + "\r\n");
    folder.run("--drive A=a.img t.bat").gives(0, &listing);
    folder.run("--drive A=a.img command /c dir /b a:sub").gives(0, &listing);
    folder.run("--drive A=a.img command /c type a:sub\\two").gives(0, "2.TXT\r\n");
}

#[test]
fn a_folder_that_leads_back_to_one_above_it_cannot_be_entered() {
    let entry = |name: &[u8], kind, cluster| [name, &[kind], &[0; 14], &[cluster, 0, 0, 0, 0, 0]].concat();
    let mut image = floppy();
    image[512 + 3..][..2].copy_from_slice(&[0xFF, 0x0F]);
    let root = [entry(b"KEPT       ", 0, 0), entry(b"SUB        ", 0x10, 2)].concat();
    let sub = [entry(b"TOP        ", 0x10, 0), entry(b"SELF       ", 0x10, 2)].concat();
    image[19 * 512..][..64].copy_from_slice(&root);
    image[33 * 512..][..64].copy_from_slice(&sub);
    let mut disc = iso::cd(0, &[]);
    // The third record in DATA becomes a folder that starts where the root does.
    let record = 21 * iso::SECTOR + 2 * 34;
    (disc[record + 2], disc[record + 25]) = (20, 2);
    let folder = Folder::with(&[("a.img", &image), ("cd.iso", &disc)]);
    folder.run("--drive A=a.img command /c deltree /y a:sub").says(1, "Access denied");
    let listing = "A:\\KEPT\r\nA:\\SUB\r\nA:\\SUB\\TOP\r\nA:\\SUB\\SELF\r\n";
    folder.run("--drive A=a.img command /c dir /s /b a:\\").gives(0, listing);
    folder.run("--cdrom cd.iso command /c dir /s /b d:\\").gives(0, "D:\\DATA\r\n");
}

#[test]
fn a_floppys_files_are_found_in_the_order_of_its_directory() {
    let script = b"@echo off\nfor %%a in (unzip.exe turbo.zip readme) do echo x>a:%%a\ndir /b a:";
    let folder = Folder::with(&[("a.img", &floppy()), ("t.bat", script)]);
    folder.run("--drive A=a.img t.bat").gives(0, "UNZIP.EXE\r\nTURBO.ZIP\r\nREADME\r\n");
}

#[test]
fn a_search_for_a_label_finds_only_the_floppy_that_has_it() {
    const ROOT: usize = 19 * 512;
    let mut image = floppy();
    image[ROOT..][..12].copy_from_slice(b"DISK1      \x08");
    // Searches for the label that follows, and ends with the error's code.
    let search = b"\xB4\x4E\xB9\x08\x00\xBA\x0E\x01\xCD\x21\xB4\x4C\xCD\x21";
    for (pattern, status) in [("A:*.*", 0), ("A:\\DISK1", 0), ("A:DISK?", 0), ("A:DISK2", 0x12)] {
        let program = [search, pattern.as_bytes(), b"\0"].concat();
        Folder::with(&[("a.img", &image), ("t.com", &program)]).run("--drive A=a.img t").gives(status, "");
    }
}

#[test]
fn images_open_as_they_are_found() {
    let folder = with_floppies();
    let image = folder.read("one.img");
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(&image).unwrap();
    let longer = |more| [&image[..], &vec![0x1A; more]].concat();
    for bytes in [longer(77), longer(2 * 2 * 18 * 512), image[..34 * 512].into(), packer.finish().unwrap()] {
        folder.write("found.img", &bytes);
        folder.run("--drive A=found.img command /c type a:name").gives(0, "one\r\n");
    }
    folder.write("found.img", &image[..33 * 512]);
    folder.run("--drive A=found.img command").says(125, "truncated");
}

#[test]
fn a_volume_that_dos_cannot_use_is_refused_with_the_cause() {
    let fat32 = |sectors: u32, table: u32| {
        let start = b"\xEB\x58\x90JITDOS  \x00\x02\x01\x20\x00\x01\0\0\0\0\xF8\0\0\x3F\0\x10\0\0\0\0\0";
        disk(&[start, &sectors.to_le_bytes(), &table.to_le_bytes()], 512)
    };
    for (boot, cause) in [
        (disk(&[], 512), "no FAT file system"),
        (fat32(200_000, 2000), "truncated"),
        (fat32(140_000, 131_073), "64 MiB"),
    ] {
        let folder = Folder::with(&[("hd.img", &boot)]);
        std::fs::File::options().write(true).open(folder.path("hd.img")).unwrap().set_len(70 << 20).unwrap();
        folder.run("--drive D=hd.img command").says(125, cause);
    }
}

#[test]
fn floppies_are_swapped_under_dos() {
    let folder = with_floppies();
    folder.write("t.bat", b"@for %%a in (1 2 3) do call u");
    folder.write("u.bat", b"@type a:name\n@pause>nul");
    let mut command = folder.command("--headless --speed 486 --drive A=one.img --swap two.img --keys");
    finish(command.args(["1s swap a 1s swap a 1s a", "t.bat"]), b"").gives(0, "one\r\ntwo\r\none\r\n");
    folder.run("--swap two.img command").says(125, "a drive must have one of its kind");
}

#[test]
fn a_booted_system_sees_the_change_line_and_a_state_knows_its_disk() {
    // After a key, sends the change line at the controller and twice from the BIOS, and then the second sector's letter.
    let code = b"\xB4\x00\xCD\x16\xBA\xF7\x03\xEC\xD0\xE8\xE6\xE9\x31\xD2\xB4\x16\xCD\x13\x88\xE0\x04\x30\xE6\xE9\
        \xB4\x16\xCD\x13\x88\xE0\x04\x30\xE6\xE9\xBB\x00\x06\xB9\x02\x00\xB8\x01\x02\xCD\x13\x8A\x07\xE6\xE9";
    let image = |letter| [disk(&[code, POWER_OFF], 512), vec![letter; (360 << 10) - 512]].concat();
    let folder = Folder::with(&[("a.img", &image(b'a')), ("b.img", &image(b'b'))]);
    let run = |options: &str| folder.run(&format!("--headless --speed 486 --serial - --swap b.img {options} a.img"));
    run("--keys a").gives(0, "\x0000a");
    run("--keys swap --seconds 1 --save-state s").gives(0, "");
    run("--keys a --load-state s").gives(0, "@60b");
}

#[test]
fn cds_are_swapped_under_dos() {
    let cd = |text: &[u8]| {
        let mut cd = iso::cd(0, &[0; 512]);
        cd[22 * iso::SECTOR..][..text.len()].copy_from_slice(text);
        cd
    };
    let script = b"@type d:\\data\\readme.txt\n@pause>nul\n@type d:\\data\\readme.txt";
    let folder = Folder::with(&[("a.iso", &cd(b"one\x1A")), ("b.iso", &cd(b"two\x1A")), ("t.bat", script)]);
    let mut command = folder.command("--headless --speed 486 --cdrom a.iso --swap b.iso --keys");
    finish(command.args(["1s swap a", "t.bat"]), b"").gives(0, "onetwo");
}

/// Asks the driver where track 2 starts, plays 75 sectors from there, and ends once the drive is no longer busy.
const PLAYER: &[u8] = b"\xEB\x24\x1A\x00\x03\0\0\0\0\0\0\0\0\0\0\x00\x1C\x01\0\0\x4B\0\0\0\0\0\0\0\x0B\x02\0\0\0\0\0\0\0\0\
\x8C\x0E\x12\x01\xBB\x02\x01\xB9\x03\x00\xB8\x10\x15\xCD\x2F\xC6\x47\x02\x84\xC6\x47\x0D\x01\x66\xA1\x1E\x01\x66\x89\x47\x0E\
\xB8\x10\x15\xCD\x2F\xF4\xC6\x47\x02\x0D\xF6\x47\x04\x02\x75\xF0\xC3";

/// A second of a square wave of 441 Hz.
fn tone() -> Vec<u8> {
    (0..44_100).flat_map(|at| [if at % 100 < 50 { 8000_i16 } else { -8000 }; 2]).flat_map(i16::to_le_bytes).collect()
}

/// The data track, with whole sectors.
fn raw_track() -> Vec<u8> {
    let header = [&[0][..], &[0xFF; 10], &[0, 0, 2, 0, 1]].concat();
    iso::cd(0, &[0; 512]).chunks(iso::SECTOR).flat_map(|data| [&header, data, &[0; 288]].concat()).collect()
}

/// The compressed tracks are a second of a sine of that pitch, the Ogg one in mono at 22,050 samples a second.
#[test]
fn a_cue_sheets_audio_track_is_heard_in_each_format() {
    let (data, size) = (raw_track(), tone().len() as u32);
    let format = b"WAVEfmt \x10\0\0\0\x01\0\x02\0\x44\xAC\0\0\x10\xB1\x02\0\x04\0\x10\0data";
    let wav = [b"RIFF", &(size + 36).to_le_bytes()[..], format, &size.to_le_bytes(), &tone()].concat();
    let folder = Folder::with(&[
        ("a.com", PLAYER),
        ("Disc.bin", &[&data[..], &vec![0; 2 * 2352], &tone()].concat()),
        ("data.bin", &data),
        ("track 2.wav", &wav),
        ("track.flac", include_bytes!("tone.flac")),
        ("track.ogg", include_bytes!("tone.ogg")),
        ("track.mp3", include_bytes!("tone.mp3")),
    ]);
    let (first, sectors) = ("BINARY\r\n TRACK 01 MODE1/2352\r\n INDEX 01 00:00:00\r\n", data.len() / 2352);
    let one_file = format!(
        "FILE \"C:\\RIP\\DISC.BIN\" {first}TRACK 02 AUDIO\nINDEX 00 00:00:{sectors}\nINDEX 01 00:00:{}",
        sectors + 2
    );
    let two_files =
        |name| format!("FILE data.bin {first}FILE \"{name}\" WAVE\ntrack 02 audio\nPREGAP 00:02:00\nINDEX 01 00:00:00");
    for sheet in [one_file].into_iter().chain(["track 2.wav", "track.flac", "track.ogg", "track.mp3"].map(two_files)) {
        folder.write("a.cue", sheet.as_bytes());
        folder.run("--headless --speed 386 --cdrom a.cue --wav out.wav a.com").gives(0, "");
        let left: Vec<i16> =
            folder.read("out.wav")[44..].chunks(4).map(|it| i16::from_le_bytes([it[0], it[1]])).collect();
        let loud: Vec<bool> = left.iter().filter(|sample| sample.abs() > 2000).map(|&sample| sample > 0).collect();
        let edges = loud.windows(2).filter(|pair| pair[0] != pair[1]).count();
        assert!(
            (860..=885).contains(&edges) && (48_000..54_000).contains(&left.len()),
            "{edges}, {}: {sheet}",
            left.len()
        );
        assert_has(&folder.run("--cdrom a.cue command /c dir d:").stdout, &["DATA"]);
    }
    assert_has(&folder.run("--cdrom data.bin command /c dir d:").stdout, &["DATA"]);
}

#[test]
fn a_bad_cue_sheet_is_refused_with_its_cause() {
    let folder = Folder::with(&[("cd/a.bin", &raw_track()), ("secret", &raw_track())]);
    for (sheet, cause) in [
        ("FILE ../secret BINARY\nTRACK 01 AUDIO\nINDEX 01 00:00:00", "not in its folder"),
        ("FILE a.bin WAVE\nTRACK 01 AUDIO\nINDEX 01 00:00:00", "is no WAV"),
        ("FILE a.bin BINARY\nTRACK 01 MODE1/2352\nINDEX 01 soon", "line 3"),
        ("FILE a.bin BINARY\nTRACK 01 MODE1/2352", "no proper INDEX 01"),
        ("FILE a.bin BINARY\nTRACK 01 AUDIO\nINDEX 01 00:00:00\nTRACK 02 AUDIO\nINDEX 01 60:00:00", "past the end"),
        ("", "not a CUE sheet"),
    ] {
        folder.write("cd/a.cue", sheet.as_bytes());
        folder.run("--cdrom cd/a.cue command").says(125, cause);
    }
}
