//! Long names: the services of function 71h, and what becomes of one that reaches the older calls.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use jitdos::host::{Access, File, Files, MemoryConsole, MemoryFiles, Metadata};
use jitdos::jit::Reg::{self, Bx, Cx, Di, Dx, Si};
use jitdos::{Config, DosOptions, Machine, Program};

use crate::rig::{Answer, DATA, Dos, NAME};
use crate::support::Pc;

/// Calls with a name at both DS:DX and DS:SI, and ES:DI at the data, unless `registers` say otherwise.
fn call(dos: &mut Dos, ax: u16, name: &str, registers: &[(Reg, u16)]) -> Answer {
    dos.pc.write(NAME, &[name.as_bytes(), &[0]].concat());
    dos.call(ax, &[&[(Dx, NAME.offset), (Si, NAME.offset), (Di, DATA.offset), (Cx, 0)], registers].concat())
}

fn create(dos: &mut Dos, name: &str) -> Answer {
    call(dos, 0x716C, name, &[(Bx, 2), (Dx, 0x12)]).inspect(|&handle| dos.close(handle))
}

fn find(dos: &mut Dos, pattern: &str, attributes: u16) -> Vec<String> {
    let Ok(handle) = call(dos, 0x714E, pattern, &[(Cx, attributes), (Si, 1)]) else { return Vec::new() };
    let mut names = vec![dos.string(DATA.plus(0x2C))];
    while dos.call(0x714F, &[(Bx, handle)]).is_ok() {
        names.push(dos.string(DATA.plus(0x2C)));
    }
    assert_eq!([0; 2].map(|_| dos.call(0x71A1, &[(Bx, handle)]).err()), [None, Some(6)]);
    names
}

fn with_arguments(arguments: &str, files: &[(&str, &[u8])]) -> Dos {
    Dos::loaded(&Program::from_bytes(vec![0xEB, 0xFE]).unwrap().with_arguments(arguments), files)
}

#[test]
fn the_volume_has_long_names() {
    let mut dos = Dos::with_files(&[]);
    call(&mut dos, 0x71A0, "C:\\", &[(Cx, 32)]).unwrap();
    assert_eq!((dos.pc.cpu().bx() & 0x4000, dos.pc.cpu().cx(), dos.pc.cpu().dx()), (0x4000, 255, 260));
    assert_eq!((call(&mut dos, 0x71A0, "Q:\\", &[]), dos.call(0x71FF, &[])), (Err(15), Err(0x7100)));
}

#[test]
fn new_names_keep_their_length_and_case_and_have_aliases() {
    let mut dos = Dos::with_files(&[]);
    call(&mut dos, 0x7139, "My Sources", &[]).unwrap();
    call(&mut dos, 0x713B, "my sources", &[]).unwrap();
    for name in ["Makefile", "libstdc++.so.6", "MAKEFILE"] {
        create(&mut dos, name).unwrap();
    }
    assert!(["My Sources/Makefile", "My Sources/libstdc++.so.6"].iter().all(|name| dos.drive.get(name).is_some()));
    assert_eq!(dos.find("*.*", 0), ["LIBSTD~1.6", "MAKEFILE"]);
    call(&mut dos, 0x7147, "", &[(Dx, 0), (Si, DATA.offset)]).unwrap();
    assert_eq!(dos.string(DATA), "My Sources");
    for name in ["a:b:c", "bad|name", "con.tar.gz", "...", "what?"] {
        assert!(create(&mut dos, name).is_err(), "{name}");
    }
}

#[test]
fn patterns_match_long_and_short_names() {
    let mut dos = Dos::with_files(&[("a.tar.gz", b"abc"), ("README", b""), ("long name.text", b""), ("sub/x", b"")]);
    assert_eq!(find(&mut dos, "*.*", 0), ["a.tar.gz", "long name.text", "README"]);
    assert_eq!(find(&mut dos, "*.", 0x10), ["README", "sub"]);
    assert_eq!(find(&mut dos, "*", 0x1010), ["sub"]);
    assert_eq!(find(&mut dos, "sub/*", 0x10), [".", "..", "x"]);
    assert_eq!(find(&mut dos, "*~1.TEX", 0), ["long name.text"]);
    assert_eq!(find(&mut dos, "*R.G?", 0), ["a.tar.gz"]);
    assert_eq!((dos.word(DATA.plus(0x20)), dos.string(DATA.plus(0x130))), (3, "ATAR~1.GZ".into()));
    assert_eq!(call(&mut dos, 0x714E, "none", &[]), Err(2));
}

#[test]
fn a_path_has_a_short_and_a_long_form() {
    let mut dos = Dos::with_files(&[("Long Folder/Long File.txt", b"")]);
    let mut form = |kind, name| call(&mut dos, 0x7160, name, &[(Cx, kind)]).map(|_| dos.string(DATA));
    assert_eq!(form(1, "long folder/long file.txt"), Ok("C:\\LONGFO~1\\LONGFI~1.TXT".into()));
    assert_eq!(form(2, "LONGFO~1\\LONGFI~1.TXT"), Ok("C:\\Long Folder\\Long File.txt".into()));
    assert_eq!((form(0, "x\\..\\Not there"), form(2, "Not there")), (Ok("C:\\Not there".into()), Err(2)));
    assert_eq!(form(1, "long folder\\"), Ok("C:\\LONGFO~1\\".into()));
    assert_eq!(form(0, "nul"), Ok("C:/NUL".into()));
    call(&mut dos, 0x71A8, "A long name.text", &[(Dx, 0x0100)]).unwrap();
    assert_eq!(dos.string(DATA), "ALONGNAM.TEX");
}

#[test]
fn files_are_renamed_stamped_and_deleted() {
    let mut dos = Dos::with_files(&[("first name.c", b"1"), ("other name.c", b"")]);
    for (from, to) in [("first name.c", "second name.c"), ("second name.c", "Second Name.c")] {
        dos.pc.write(DATA, &[to.as_bytes(), &[0]].concat());
        call(&mut dos, 0x7156, from, &[]).unwrap();
        assert_eq!(dos.drive.get(to).unwrap(), b"1");
    }
    call(&mut dos, 0x7143, "second name.c", &[(Bx, 3), (Cx, 0x6000), (Di, 0x2821)]).unwrap();
    let handle = call(&mut dos, 0x716C, "second name.c", &[(Bx, 0), (Dx, 1)]).unwrap();
    dos.call(0x71A6, &[(Bx, handle), (Dx, DATA.offset)]).unwrap();
    // Noon on the first day of 2000.
    assert_eq!(dos.pc.read(DATA.plus(0x14), 8), 125_912_016_000_000_000u64.to_le_bytes());
    dos.call(0x71A7, &[(Bx, 0), (Si, DATA.offset + 0x14)]).unwrap();
    assert_eq!((dos.pc.cpu().cx(), dos.pc.cpu().dx()), (0x6000, 0x2821));
    call(&mut dos, 0x7141, "* name.c", &[(Si, 1)]).unwrap();
    assert!(find(&mut dos, "*", 0).is_empty());
}

#[test]
fn a_tools_output_keeps_the_long_name_that_the_user_typed() {
    let mut dos = with_arguments("homework_one;", &[("homework_one.asm", b""), ("homework.obj", b"kept")]);
    dos.create("HOMEWORK_ONE.OBJ").unwrap();
    assert_eq!(
        (dos.drive.get("homework_one.obj"), dos.drive.get("homework.obj")),
        (Some(vec![]), Some(b"kept".into()))
    );
    assert_eq!(dos.pc.machine.take_warnings(), [""; 0]);
}

#[test]
fn output_named_after_an_alias_does_not_replace_another_sources() {
    let mut dos = with_arguments("homework_one.c", &[("homework_one.c", b""), ("homework_two.obj", b"kept")]);
    let object = dos.find("homework_one.c", 0)[0].replace(".C", ".OBJ");
    let handle = dos.create(&object).unwrap();
    dos.write(handle, b"new").unwrap();
    assert_eq!(
        ["homework_one.obj", "homework_two.obj"].map(|name| dos.drive.get(name).unwrap()),
        [&b"new"[..], b"kept"]
    );
    assert_eq!(dos.contents(&object), b"new");
}

#[test]
fn the_user_hears_of_each_name_that_is_cut_short() {
    let mut dos = with_arguments("homework_one", &[("homework_one.asm", b"")]);
    dos.create("highscores.dat").unwrap();
    dos.open("HOMEWORK.ASM", 0).unwrap_err();
    dos.create("HOMEWORK.OBJ").unwrap();
    let warnings = dos.pc.machine.take_warnings();
    for (warning, name) in warnings.iter().zip(["HIGHSCOR.DAT", "HOMEWO~1.ASM", "HOMEWORK.OBJ"]) {
        assert!(warning.contains(name), "{warning}");
    }
    assert_eq!(warnings.len(), 3);
}

#[test]
fn a_name_from_a_prompt_keeps_its_length_and_a_short_one_that_was_asked_for_is_no_loss() {
    let mut dos = with_arguments("homework_two homework", &[("homework_one.asm", b"")]);
    dos.open("homework_one.asm", 0).unwrap();
    for name in ["homework_one.obj", "homework.lst"] {
        dos.create(name).unwrap();
        assert!(dos.drive.get(name).is_some());
    }
    assert_eq!(dos.pc.machine.take_warnings(), [""; 0]);
}

/// Counts the names that it lists.
struct Counting(MemoryFiles, Arc<AtomicUsize>);

impl Files for Counting {
    fn list(&self, folder: &Path) -> io::Result<Vec<OsString>> {
        self.0.list(folder).inspect(|names| _ = self.1.fetch_add(names.len(), Ordering::Relaxed))
    }

    fn folder_stamp(&self, folder: &Path) -> Option<u64> {
        self.0.folder_stamp(folder)
    }

    fn metadata(&self, path: &Path) -> io::Result<Metadata> {
        self.0.metadata(path)
    }

    fn open(&self, path: &Path, access: Access) -> io::Result<Box<dyn File>> {
        self.0.open(path, access)
    }

    fn remove_file(&self, path: &Path) -> io::Result<()> {
        self.0.remove_file(path)
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.0.rename(from, to)
    }

    fn create_folder(&self, path: &Path) -> io::Result<()> {
        self.0.create_folder(path)
    }

    fn remove_folder(&self, path: &Path) -> io::Result<()> {
        self.0.remove_folder(path)
    }

    fn set_read_only(&self, path: &Path, read_only: bool) -> io::Result<()> {
        self.0.set_read_only(path, read_only)
    }
}

#[test]
fn work_in_a_large_folder_grows_only_with_the_number_of_calls() {
    let (drive, listed, mut options) = (MemoryFiles::default(), Arc::<AtomicUsize>::default(), DosOptions::default());
    (0..1000).for_each(|number| drive.insert(format!("a long name {number:04}"), b""));
    options.drives.insert('C', Counting(drive.clone(), listed.clone()));
    let console = MemoryConsole::default();
    let pc = Pc::resting(Machine::with_host(Config::default(), options, Box::new(console.clone())));
    let mut dos = Dos { pc, drive, console };
    for number in 0..500 {
        create(&mut dos, &format!("a longer name {number}")).unwrap();
        for handle in [dos.create(&format!("F{number}")), dos.open("ALO~1000", 0)] {
            dos.close(handle.unwrap());
        }
    }
    assert!(listed.load(Ordering::Relaxed) < 40 * 1500);
    dos.drive.insert("from the host", b"seen");
    assert_eq!(dos.contents("FROMTH~1"), b"seen");
}
