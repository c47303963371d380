//! Host folders as drives, and staying inside them.

use std::fs;

use crate::rig::{Folder, finish};

/// Runs one line of a batch file that is on drive C:, which is the folder `drive`.
fn shell(folder: &Folder, options: &str, line: &str) -> String {
    folder.write("drive/t.bat", format!("@echo off\n{line}").as_bytes());
    folder.run(&format!("--drive C=drive {options} drive/t.bat")).stdout
}

#[test]
fn another_drive_is_reached_by_its_letter() {
    let folder = Folder::with(&[("other/Mixed.Txt", b"old")]);
    assert_eq!(shell(&folder, "--drive d=other", "type d:mixed.txt\necho new>D:\\MIXED.TXT"), "old");
    assert_eq!(folder.read("other/Mixed.Txt"), b"new\r\n");
}

#[test]
fn a_file_that_is_replaced_keeps_its_spelling_even_where_the_host_ignores_case() {
    let folder = Folder::with(&[("other/Mixed.Txt", b"old")]);
    shell(&folder, "--drive d=other", "del d:mixed.txt\necho new>D:MIXED.TXT");
    let names: Vec<_> = fs::read_dir(folder.path("other")).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    assert_eq!(names, ["Mixed.Txt"]);
}

#[test]
fn the_hosts_full_path_in_an_argument_becomes_a_dos_one() {
    let folder = Folder::with(&[("sub/a.txt", b"found")]);
    finish(folder.command("command /c type").arg(folder.path("sub").join("a.txt")), b"").gives(0, "found");
}

#[cfg(windows)]
#[test]
fn the_devices_that_only_windows_has_cannot_be_reached() {
    let folder = Folder::with(&[("drive/file", b"kept")]);
    let attempts = "echo x>com9\necho x>conout$\nren file lpt7.txt\nmd com5\ntype file";
    assert_eq!(shell(&folder, "", attempts), "kept");
    assert_eq!(fs::read_dir(folder.path("drive")).unwrap().count(), 2);
}

#[test]
fn a_program_outside_the_drives_gets_its_own_folder() {
    let folder = Folder::with(&[("drive/file", b""), ("tools/t.bat", b"@type d:data"), ("tools/data", b"found")]);
    folder.run("--drive C=drive tools/t.bat").gives(0, "found");
}

#[test]
fn read_only_refuses_every_change() {
    let folder = Folder::with(&[("drive/file", b"kept")]);
    let changes = "echo x>file\necho x>>file\necho x>new\nren file other\ndel file\nmd sub\ntype file";
    assert_eq!(shell(&folder, "--read-only", changes), "kept");
    assert_eq!(fs::read_dir(folder.path("drive")).unwrap().count(), 2);
}

#[cfg(unix)]
#[test]
fn neither_dots_nor_links_lead_out_of_a_drive() {
    let folder = Folder::with(&[("secret", b"secret"), ("drive/file", b"inside")]);
    for (target, link) in [("../secret".into(), "link"), ("..".into(), "up"), (folder.path("new"), "dangling")] {
        std::os::unix::fs::symlink(target, folder.path("drive").join(link)).unwrap();
    }
    let names = ["..\\secret", "/../secret", "link", "up\\secret", "dangling", "up\\new"];
    let attempts = names.map(|name| format!("type {name}\necho x>{name}\ncopy file {name} >nul\ndel {name}\n"));
    assert_eq!(shell(&folder, "", &(attempts.concat() + "md up\\sub\ncd up\ntype secret\ntype file")), "inside");
    assert_eq!(folder.read("secret"), b"secret");
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 2);
}

#[test]
fn a_booted_image_changes_only_when_asked() {
    // Write this sector over itself with its first byte changed, and end.
    let code = b"\xFE\x06\x00\x7C\xB8\x01\x03\xBB\x00\x7C\x41\xCD\x13\xCD\x20";
    let sector = [&code[..], &[0; 495], &[0x55, 0xAA]].concat();
    let folder = Folder::with(&[("disk", &sector)]);
    for (option, first) in [("", 0xFE), ("--save-disk", 0xFF)] {
        assert_eq!(folder.run(&format!("--headless {option} --boot disk")).status, Some(0));
        assert_eq!(folder.read("disk"), [&[first], &sector[1..]].concat());
    }
}

#[test]
fn with_drive_c_given_the_programs_own_folder_is_read_only() {
    let folder = Folder::with(&[("drive/file", b""), ("tools/t.bat", b"@echo x>d:new\n@echo x>c:new")]);
    folder.run("--drive C=drive tools/t.bat").says(1, "Access denied");
    assert!(folder.path("drive/new").exists() && !folder.path("tools/new").exists());
}

#[test]
fn dot_names_are_no_part_of_a_drive_unless_asked_for() {
    let folder = Folder::with(&[("drive/.ssh/id", b"secret"), ("drive/.profile", b"mine"), ("drive/file", b"seen")]);
    let reads = "type .ssh\\id\ntype SSH~1\\id\ntype .profile\ntype PROFIL~1\n";
    let changes = "echo x>>.profile\necho x>.login\nmd .git\nren file .rc\ncopy file .rc >nul\ndel .profile\n";
    assert_eq!(shell(&folder, "", &format!("{reads}{changes}dir /a /s /b")), "C:\\FILE\r\nC:\\T.BAT\r\n");
    assert_eq!(fs::read_dir(folder.path("drive")).unwrap().count(), 4);
    assert_eq!(folder.read("drive/.profile"), b"mine");
    assert_eq!(shell(&folder, "--dotfiles", "type .ssh\\id\necho x>.login"), "secret");
    assert_eq!(folder.read("drive/.login"), b"x\r\n");
    folder.run("command /c type drive/.ssh/id").says(1, "--dotfiles");
}

#[cfg(unix)]
#[test]
fn no_link_leads_to_a_dot_name() {
    let folder = Folder::with(&[("drive/.ssh/id", b"secret"), ("drive/sub/file", b"seen")]);
    let links = [(".ssh", "keys"), (".ssh/id", "key"), ("../keys", "sub/on"), (".login", "new"), ("sub/file", "fine")];
    for (target, link) in links {
        std::os::unix::fs::symlink(target, folder.path("drive").join(link)).unwrap();
    }
    let attempts =
        ["keys\\id", "key", "sub\\on\\id", "new", "keys\\new"].map(|it| format!("type {it}\necho x>>{it}\n"));
    assert_eq!(shell(&folder, "", &(attempts.concat() + "type fine\ndir /b k*")), "seen");
    assert_eq!(folder.read("drive/.ssh/id"), b"secret");
    assert!(!folder.path("drive/.login").exists() && !folder.path("drive/.ssh/new").exists());
}

#[test]
fn a_program_in_a_dot_folder_still_runs_and_finds_its_files() {
    let folder = Folder::with(&[(".tools/t.bat", b"@type d:data"), (".tools/data", b"found")]);
    folder.run(".tools/t.bat").gives(0, "found");
}

#[cfg(unix)]
#[test]
fn on_a_full_disk_the_shell_fails_and_copy_leaves_the_old_file() {
    let folder = Folder::with(&[("big", &[b'x'; 5000]), ("old", b"old")]);
    folder.run_short_of_room(0, "command /c 'echo hello > x.txt'").says(1, "Insufficient disk space");
    for target in ["old", "new"] {
        folder.run_short_of_room(1, &format!("command /c copy big {target}")).says(1, "Insufficient disk space");
    }
    assert!(folder.read("old") == b"old" && !folder.path("new").exists());
}

#[test]
fn hidden_and_system_attributes_outlast_a_run_on_every_kind_of_drive() {
    let zip = crate::bundles::zipped(&[("A.BAT", b"%1 %2 %3 %4 %5 %6")]);
    let folder = Folder::with(&[("a.img", &crate::media::floppy()), ("a.zip", &zip), ("host/a.bat", b"x")]);
    folder.write("a.bat", b"x");
    folder.run(r"--changes kept --drive A=a.img command /c copy a.bat a:\");
    for start in ["--drive C=host command /c", "--drive C=a.img command /c", "a.zip A.BAT"] {
        let run = |line: &str| folder.run(&format!("--headless --changes kept {start} {line}")).stdout;
        run("md sub");
        run(r"copy a.bat sub\f");
        run(r"attrib +r sub\f");
        run(r"attrib +h +s sub\f");
        run("move sub new");
        assert!(run(r"attrib new\f").contains("SHR"), "{start}");
        run(r"attrib -h -s new\f");
        assert!(run(r"attrib new\f").contains("  R"), "{start}");
    }
}

#[test]
#[cfg(unix)]
fn a_link_that_leads_back_is_not_listed() {
    let folder = Folder::with(&[("drive/a/x", b""), ("drive/b/y", b"")]);
    for (target, link) in [(".", "drive/here"), ("..", "drive/a/up"), ("../b", "drive/a/b"), ("../a", "drive/b/a")] {
        std::os::unix::fs::symlink(target, folder.path(link)).unwrap();
    }
    assert_eq!(shell(&folder, "", "dir /s /b /a-d").lines().count(), 5);
}
