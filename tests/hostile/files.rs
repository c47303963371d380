//! The trials of the files that the command opens: ZIPs, confs, CUE sheets, FAT volumes, kernels and kept changes.
//!
//! Each runs the command's own code in a temporary folder, and fails if anything beside the game's folder has changed.

use std::fs;
use std::io::{Cursor, Write};
use std::path::PathBuf;

use tempfile::TempDir;
use zip::write::SimpleFileOptions;

use crate::{iso, kernel_files};

/// Reads, writes, renames and deletes all over the current drive.
const WORK: &[u8] = b"dir /s /a\r\ntype sub\\b.txt\r\ncopy sub\\b.txt new.txt\r\necho more >>a.txt\r\nmd sub\\new\r\n\
    attrib +h a.txt\r\nmove sub moved\r\nxcopy /s moved copy\\\r\ndeltree /y moved\r\ndel *.txt\r\n";
const SECTOR: usize = 512;

/// A folder for a game, in a parent that a conf may reach, beside a file that nothing may.
struct Site(TempDir);

impl Site {
    fn with(files: &[(&str, &[u8])]) -> Self {
        let site = Self(TempDir::new().unwrap());
        fs::write(site.0.path().join("secret"), "secret").unwrap();
        for (name, bytes) in files {
            fs::create_dir_all(site.path(name).parent().unwrap()).unwrap();
            fs::write(site.path(name), bytes).unwrap();
        }
        site
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join("parent/game").join(name)
    }

    /// Says whether the command could start. In the words of `line`, `@` stands for the game's folder.
    fn run(&self, line: &str) -> bool {
        let folder = self.path("").display().to_string();
        let line = format!("--changes @kept {line}");
        let result = jitdos::frontend::check_command(line.split(' ').map(|word| word.replace('@', &folder)));
        assert_eq!(fs::read_dir(self.0.path()).unwrap().count(), 2, "a file has been made outside");
        assert_eq!(fs::read(self.0.path().join("secret")).unwrap(), b"secret");
        result.inspect_err(|message| assert!(!message.is_empty())).is_ok()
    }
}

/// A file with a byte changed for every three of `changes`, near one of its `tables`, or anywhere if it names none.
fn damaged(mut file: Vec<u8>, tables: &[usize], changes: &[u8]) -> Vec<u8> {
    for &[low, high, value] in changes.as_chunks().0 {
        let place = match tables.len() {
            0 => usize::from(u16::from_le_bytes([low, high])),
            count => tables[usize::from(high) % count] + usize::from(low % 96),
        };
        let length = file.len();
        file[place % length] = value;
    }
    file
}

fn zipped(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let methods = [zip::CompressionMethod::Stored, zip::CompressionMethod::Deflated].into_iter().cycle();
    for ((name, bytes), method) in files.iter().zip(methods) {
        // A name may be there already.
        if archive.start_file(name, SimpleFileOptions::DEFAULT.compression_method(method)).is_ok() {
            archive.write_all(bytes).unwrap();
        }
    }
    archive.finish().unwrap().into_inner()
}

fn game() -> [(&'static str, &'static [u8]); 3] {
    [("work.bat", WORK), ("a.txt", b"a"), ("sub/b.txt", b"bbbbbbbbbbbbbbbb")]
}

/// A floppy of 160 KiB with a file, and a folder that has a file of two clusters.
fn floppy() -> Vec<u8> {
    let entry =
        |name: &[u8], kind, cluster, size: u32| [name, &[kind], &[0; 14], &[cluster, 0], &size.to_le_bytes()].concat();
    let table = b"\xFE\xFF\xFF\xFF\xFF\xFF\x05\xF0\xFF";
    let root = [entry(b"A       TXT", 0, 2, 1), entry(b"SUB        ", 0x10, 3, 0)].concat();
    let sub = [entry(b".          ", 0x10, 3, 0), entry(b"B       TXT", 0, 4, 600)].concat();
    let boot = b"\xEB\x3C\x90MSDOS5.0\0\x02\x01\x01\0\x02\x40\0\x40\x01\xFE\x01\0\x08\0\x01\0";
    let mut image = vec![0; 320 * SECTOR];
    for (sector, bytes) in [(0, &boot[..]), (1, table), (2, table), (3, &root), (8, &sub)] {
        image[sector * SECTOR..][..bytes.len()].copy_from_slice(bytes);
    }
    image
}

/// An archive with damage, or with any names in it.
pub fn zip(bytes: &[u8]) {
    let [kind, rest @ ..] = bytes else { return };
    let text = String::from_utf8_lossy(rest);
    let archive = if kind % 2 == 0 {
        damaged(zipped(&game()), &[], rest)
    } else {
        zipped(&game().into_iter().chain(text.split('\n').map(|name| (name, WORK))).collect::<Vec<_>>())
    };
    let site = Site::with(&[("a.zip", &archive)]);
    site.run(if kind & 2 == 0 { "@a.zip work.bat" } else { "@a.zip" });
    site.run("--export-changes @out @a.zip");
}

/// A dosbox.conf, in a folder and in a ZIP.
pub fn conf(bytes: &[u8]) {
    let (floppy, cd) = (floppy(), iso::cd(0, b"\xEB\xFE"));
    let files = [&game()[..], &[("dosbox.conf", bytes), ("a.img", &floppy), ("a.iso", &cd)]].concat();
    Site::with(&files).run("@dosbox.conf");
    Site::with(&[("a.zip", &zipped(&files))]).run("@a.zip");
}

/// A CUE sheet, whose disc is read and played.
pub fn cue(bytes: &[u8]) {
    // Plays from sector 0, by a request at 10Eh for drive D: mov ax, 1510h; mov bx, 10Eh; mov cx, 3; int 2Fh; jmp $
    const PLAY: &[u8] =
        b"\xB8\x10\x15\xBB\x0E\x01\xB9\x03\x00\xCD\x2F\xEB\xFE\0\x16\0\x84\0\0\0\0\0\0\0\0\0\0\0\x30\0\0\0\x10\0\0\0";
    let wave = [
        &b"RIFF\x24\x20\0\0WAVEfmt \x10\0\0\0\x01\0\x02\0\x44\xAC\0\0\x10\xB1\x02\0\x04\0\x10\0data\0\x20\0\0"[..],
        &[7; 0x2000],
    ];
    let site = Site::with(&[
        ("a.cue", bytes),
        ("a.iso", &iso::cd(0, b"\xEB\xFE")),
        ("a.bin", &[1; 20 * 2352]),
        ("a.wav", &wave.concat()),
        ("play.com", PLAY),
        ("run.bat", b"dir /s d:\\\r\ntype d:\\data\\readme.txt\r\nplay"),
    ]);
    site.run("--drive C=@ --cdrom @a.cue @run.bat");
}

/// A floppy with damage in its boot sector, its table or its folders, as a drive of the built-in DOS.
pub fn fat(bytes: &[u8]) {
    let image = damaged(floppy(), &[0, SECTOR, 3 * SECTOR, 3 * SECTOR, 8 * SECTOR], bytes);
    let site = Site::with(&[("a.img", &image), ("run.bat", &[b"a:\r\n", WORK].concat())]);
    site.run("--drive C=@ --drive A=@a.img @run.bat");
}

/// A booted guest writes anything over the table and the folders of a folder's disk, whose files are then taken out.
pub fn folder_disk(bytes: &[u8]) {
    // Copies the 35 sectors after this one to drive B:, and stays.
    const COPY: &[u8] = b"\xB8\x23\x02\xBB\x00\x10\xB9\x02\x00\xCD\x13\xB8\x23\x03\x42\xCD\x13\xEB\xFE";
    let mut image = vec![0; 2880 * SECTOR];
    image[..COPY.len()].copy_from_slice(COPY);
    // A table with short chains, and the root and the first clusters with entries that are mostly usable.
    for (index, &byte) in bytes.iter().enumerate().take(SECTOR) {
        image[SECTOR + index] = if byte < 128 { byte % 8 } else { 0xFF };
    }
    for (index, &[kind, cluster, size, ref name @ ..]) in bytes.as_chunks::<14>().0.iter().enumerate().take(64) {
        let entry = &mut image[[19, 33, 34, 35][index % 4] * SECTOR + index / 4 * 32..][..32];
        entry[..11]
            .copy_from_slice(&name.map(|byte| if byte < 128 { b"./\\: A"[usize::from(byte % 6)] } else { byte }));
        entry[11] = [0, 0x10, 0x10, 0x0F][usize::from(kind % 4)];
        entry[26] = cluster % 8;
        entry[28 + usize::from(kind >> 6)] = size;
    }
    let site = Site::with(&[("a.img", &image), ("share/a.txt", b"a")]);
    assert!(site.run("--drive B=@share @a.img"));
    site.run("--export-changes @out @share");
    assert_eq!(fs::read_dir(site.path("")).unwrap().count(), 3 + usize::from(site.path("out").exists()));
}

/// A kernel in each format, with damage in its headers.
pub fn kernel(bytes: &[u8]) {
    const SPIN: &[u8] = b"\xEB\xFE";
    let [kind, cut, changes @ ..] = bytes else { return };
    let mut file = match kind % 4 {
        0 => damaged(kernel_files::flat(SPIN, Some([640, 480, 8])), &[12], changes),
        1 => damaged(kernel_files::multiboot_2(SPIN), &[16], changes),
        2 => damaged(kernel_files::elf(SPIN), &[], changes),
        _ => damaged(kernel_files::bz_image(SPIN), &[0x1F1, 0x208], changes),
    };
    file.truncate(file.len() * usize::from(*cut.min(&32)) / 32);
    Site::with(&[("kernel", &file), ("module", b"module")]).run("--initrd @module --append vga=ask --kernel @kernel");
}

/// Any records, with the right checksums, after the kept changes of a ZIP or of a floppy. Each takes 6 bytes.
pub fn changes(bytes: &[u8]) {
    const PATHS: [&str; 8] = ["a.txt", "sub", "sub/b.txt", "copy", "copy/x", "a.txt/x", "../../secret", "sub/new/x/y"];
    let [kind, records @ ..] = bytes else { return };
    let site =
        Site::with(&[("a.zip", &zipped(&game())), ("a.img", &floppy()), ("run.bat", &[b"a:\r\n", WORK].concat())]);
    let (original, line) =
        if kind % 4 == 0 { ("a.img", "--drive C=@ --drive A=@a.img @run.bat") } else { ("a.zip", "@a.zip work.bat") };
    assert!(site.run(line));
    let journal = fs::read_dir(site.path("kept")).unwrap().next().unwrap().unwrap().path().join("current.changes");
    let mut file = fs::OpenOptions::new().append(true).open(journal).unwrap();
    for &[pick, path, other, number, shift, length] in records.as_chunks().0 {
        // Most paths are sound, since the first that is not ends the reading.
        let path_of = |pick: u8| PATHS[usize::from(if pick < 250 && pick % 8 == 6 { 0 } else { pick % 8 })].as_bytes();
        let (record_kind, data) = match pick % 10 {
            _ if kind % 4 == 0 => (1, vec![path; usize::from(length % 4) * SECTOR + usize::from(other / 250)]),
            0 | 1 | 7 => (7, [path_of(path), &[0], &vec![other; length.into()]].concat()),
            known => (known, [path_of(path), &[0], path_of(other)].concat()),
        };
        let number = u64::from(number) << [0, 0, 0, 9, 9, 9, 32, 56][usize::from(shift % 8)];
        let body = [&[record_kind][..], &number.to_le_bytes(), &data].concat();
        let prefix = [body.len() as u32, !(body.len() as u32), crc32fast::hash(&body)];
        file.write_all(&[prefix.map(u32::to_le_bytes).as_flattened(), &body].concat()).unwrap();
    }
    site.run(&format!("--export-changes @out @{original}"));
    site.run(line);
}
