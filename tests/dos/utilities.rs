//! The shell's commands that are programs in DOS.

use jitdos::{Program, Status};

use crate::rig::Dos;

/// Runs the lines on a small tree, and gives what they printed and the PC.
fn run(lines: &str, input: &[u8]) -> (String, Dos) {
    let files: [(&str, &[u8]); 3] =
        [("from/a.txt", b"a"), ("from/sub/Long name.txt", b"long"), ("from/sub/b.dat", b"b")];
    let mut dos = Dos::loaded_with_input(&Program::script(format!("@echo off\n{lines}").into()), &files, input);
    assert!(matches!(dos.finish(), Status::Exited(_)));
    (String::from_utf8([dos.console.output(), dos.console.errors()].concat()).unwrap().replace('\r', ""), dos)
}

fn tree_after(lines: &str) -> String {
    let printed = run(&format!("{lines}\necho =\ndir /s /b /on to"), b"").0;
    printed.split_once("=\n").unwrap().1.replace("C:\\TO\\", "").replace('\n', " ")
}

#[test]
fn xcopy_copies_what_its_switches_say() {
    assert_eq!(tree_after("xcopy from to"), "A.TXT ");
    assert_eq!(tree_after("md from\\empty\nxcopy from\\*.dat to /s"), "SUB SUB\\B.DAT ");
    assert_eq!(tree_after("md from\\empty\nxcopy from\\*.dat to\\*.bak /e"), "EMPTY SUB SUB\\B.BAK ");
    assert_eq!(tree_after("xcopy from\\a.txt to\\c.txt"), "C.TXT ");
    assert_eq!(run("xcopy from to /s", b"").1.drive.get("to/sub/Long name.txt").unwrap(), b"long");
    assert_eq!(
        run("xcopy from from\\sub /s\nif errorlevel 1 echo failed", b"").0,
        "failed\nCannot perform a cyclic copy\n"
    );
}

#[test]
fn xcopy_finishes_each_folder_before_the_next() {
    let lines = "md from\\sub\\deep\nmd from\\two\necho c>from\\sub\\deep\\c.dat\necho d>from\\two\\d.dat\n\
        xcopy from\\*.dat to /s";
    assert_eq!(
        run(lines, b"").0,
        "C:\\FROM\\SUB\\B.DAT\nC:\\FROM\\SUB\\DEEP\\C.DAT\nC:\\FROM\\TWO\\D.DAT\n        3 File(s) copied\n"
    );
}

#[test]
fn move_moves_files_and_renames_folders() {
    assert_eq!(tree_after("md to\necho old>to\\a.txt\nmove from\\*.txt,from\\sub\\b.dat to"), "A.TXT B.DAT ");
    assert_eq!(tree_after("move from\\sub to"), "B.DAT LONGNA~1.TXT ");
}

#[test]
fn deltree_asks_unless_told_not_to_and_takes_read_only_files() {
    for (switch, answer, is_deleted) in [("", b"n", false), ("", b"y", true), ("/y", b"n", true)] {
        let printed =
            run(&format!("attrib +r +h from\\*.* /s\ndeltree {switch} from\nif exist from\\nul echo kept"), answer).0;
        assert_eq!(!printed.contains("kept"), is_deleted, "{printed}");
    }
}

#[test]
fn dir_shows_the_room_on_the_drive_that_it_lists() {
    for (drive, room) in [("c:", " 536870912 bytes free\n"), ("z:", " 0 bytes free\n")] {
        let printed = run(&format!("dir {drive}"), b"").0;
        assert!(printed.ends_with(room), "{printed}");
    }
}

#[test]
fn attrib_sets_and_shows() {
    assert_eq!(run("attrib +R +h -a from\\a.txt\nattrib from\\a.txt", b"").0, "      HR     C:\\FROM\\A.TXT\n");
}

#[test]
fn a_subst_drive_is_its_folder_even_after_a_state() {
    let script =
        Program::script(b"@subst g: sub\n@g:\n@pause>nul\n@echo x>\\new\n@subst\n@c:\n@subst g: /d\n@g:".into());
    let (mut dos, mut other) = (Dos::loaded(&script, &[("sub/a", b"")]), Dos::loaded(&script, &[("sub/a", b"")]));
    dos.pc.machine.set_keys_may_come(true);
    other.pc.machine.set_keys_may_come(true);
    assert_eq!(dos.pc.run_ms(100), Status::Running);
    other.pc.machine.load_state(&dos.pc.machine.save_state().unwrap()).unwrap();
    other.pc.machine.paste(b" ");
    assert_eq!(other.finish(), Status::Exited(1));
    assert_eq!(
        (other.drive.get("sub/new").unwrap(), other.console.output()),
        (b"x\r\n".into(), b"G: => C:\\SUB\r\n".into())
    );
}

#[test]
fn more_passes_text_through_when_nobody_is_reading() {
    let text = "line\n".repeat(2000);
    assert_eq!(run("more", text.as_bytes()).0, text);
    assert_eq!(run("more from\\a.txt\ntype from\\a.txt | more", b"").0, "aa");
}

#[test]
fn mode_sets_the_screen_and_the_rest_report() {
    for (line, size) in [("mode co40", (40, 25)), ("mode con: cols=80 lines=50", (80, 50))] {
        let dos = run(line, b"").1;
        let memory = dos.pc.machine.engine().memory();
        assert_eq!((memory.read_u8(0x44A), memory.read_u8(0x484) + 1), size);
    }
    let printed = run("mode com1:9600\nkeyb gr\nmem\nhelp\nhelp xcopy", b"").0;
    for part in ["K of conventional memory free", "8192K of expanded", "\nDELTREE ", "XCOPY source"] {
        assert!(printed.contains(part) && !printed.contains("Invalid"), "{part} in {printed}");
    }
}
