//! Games as they are downloaded: ZIPs, folders and DOSBox's confs.

use std::io::{Cursor, Write};

use zip::write::SimpleFileOptions;

use crate::rig::{Folder, HELLO, assert_has};
use crate::{iso, media};

/// Prints the first byte of DATA, adds one to it there, and ends.
pub const COUNTS: &[u8] = b"\xEB\x05DATA\0\xB8\x02\x3D\xBA\x02\x01\xCD\x21\x72\x27\x93\xB4\x3F\xB9\x01\x00\xBA\x00\x02\xCD\x21\
\x8A\x16\x00\x02\xB4\x02\xCD\x21\xFE\x06\x00\x02\xB8\x00\x42\x49\x99\xCD\x21\xB4\x40\x41\xBA\x00\x02\xCD\x21\xC3\xB8\x01\x4C\xCD\x21";

pub fn zipped(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        writer.start_file(*name, SimpleFileOptions::default()).unwrap();
        writer.write_all(bytes).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

fn replaced(bytes: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    while let Some(at) = bytes.windows(old.len()).position(|found| found == old) {
        bytes[at..][..new.len()].copy_from_slice(new);
    }
    bytes
}

#[test]
fn a_zips_obvious_program_starts_in_its_folder_and_its_saves_are_kept() {
    let files: [(&str, &[u8]); 5] = [
        ("My Game (1993)/GAME/PLAY.COM", COUNTS),
        ("My Game (1993)/GAME/DATA", b"1"),
        ("My Game (1993)/SETUP.COM", HELLO),
        ("__MACOSX/My Game (1993)/._OTHER.COM", HELLO),
        (".DS_Store", b""),
    ];
    let folder = Folder::with(&[("game.zip", &zipped(&files))]);
    for (options, printed) in [("", "1"), ("", "2"), ("--headless", "1"), ("", "3"), ("--fresh", "1")] {
        assert_eq!(folder.run(&format!("{options} game.zip")).stdout, printed);
    }
    folder.run("game.zip setup").gives(7, "Hello");
    folder.run("--export-changes out --generation 1 game.zip").gives(0, "");
    assert_eq!(folder.text("out/My Game (1993)/GAME/DATA"), "4");
    assert!(folder.read("game.zip") == zipped(&files));
}

#[test]
fn every_kind_of_change_to_a_zip_is_there_at_the_next_start() {
    let change =
        b"@echo off\nmd new\necho x>new\\made\ndel gone\nmove old renamed>nul\nattrib +r kept\necho y>>renamed\\more";
    let files: [(&str, &[u8]); 5] =
        [("a.bat", change), ("gone", b""), ("kept", b""), ("old/sub/file", b"moved"), ("old/more", b"m")];
    let folder = Folder::with(&[("a.zip", &zipped(&files))]);
    folder.run("a.zip").gives(0, "");
    let expected = "C:\\A.BAT C:\\KEPT C:\\NEW C:\\RENAMED C:\\NEW\\MADE C:\\RENAMED\\MORE C:\\RENAMED\\SUB C:\\RENAMED\\SUB\\FILE ";
    folder.run("a.zip command /c dir /s /b /on").gives(0, &expected.replace(' ', "\r\n"));
    folder.run("a.zip command /c type renamed\\more").gives(0, "my\r\n");
    folder.run("a.zip command /c type renamed\\sub\\file").gives(0, "moved");
    folder.run("a.zip command /c del kept").says(1, "Access denied");
}

#[test]
fn with_no_screen_the_candidates_are_listed() {
    let files: [(&str, &[u8]); 3] = [("g/one.com", HELLO), ("g/two.com", HELLO), ("g/install.com", HELLO)];
    let folder = Folder::with(&files);
    folder.write("g.zip", &zipped(&files));
    for game in ["g", "g.zip"] {
        let ended = folder.run(game);
        ended.says(125, "several programs");
        assert_has(&ended.stderr, &["one.com\n", "two.com\n", "install.com\n"]);
        folder.run(&format!("{game} TWO")).gives(7, "Hello");
        folder.run(&format!("{game} three")).says(125, "no program three");
    }
}

#[test]
fn an_installed_windows_is_what_starts_and_its_own_folder_is_put_at_its_path() {
    let folder = Folder::with(&[
        ("c/autoexec.bat", b"path c:\\win31\r\n"),
        ("c/dos/edit.com", b"\xC3"),
        ("c/win31/msd.com", b"\xC3"),
        ("c/win31/WIN.COM", HELLO),
        ("c/win31/SYSTEM.INI", b"[boot]\r\n"),
        ("c/win31/progman.ini", b"[Groups]\r\nGroup1=C:\\WIN31\\MAIN.GRP\r\n"),
    ]);
    folder.run("c").gives(7, "Hello");
    folder.run("c/win31").gives(7, "Hello");
    folder.run("c/win31 command /c \\win31\\win").gives(7, "Hello");
}

#[test]
fn a_name_in_code_page_437_is_the_same_name_to_dos() {
    let zip = zipped(&[("a.bat", b"@type \x8Ex.txt"), ("QQ.TXT", b"found")]);
    Folder::with(&[("a.zip", &replaced(&zip, b"QQ.TXT", b"\x8EX"))]).run("a.zip").gives(0, "found");
}

#[test]
fn a_bad_archive_is_refused_with_its_cause() {
    let good = zipped(&[("a.com", HELLO), ("data", b"")]);
    let size = good.windows(4).position(|bytes| bytes == b"PK\x01\x02").unwrap() + 24;
    let mut huge = good.clone();
    for at in [size, size + 46 + "a.com".len()] {
        huge[at..][..4].copy_from_slice(&0xF000_0000_u32.to_le_bytes());
    }
    let mut damaged = good.clone();
    damaged[40] ^= 0x55;
    for (bytes, cause) in [
        (zipped(&[("a.com", HELLO), ("a/../../evil", b"")]), "leads out"),
        (replaced(&good, b"data", b"/etc"), "leads out"),
        (replaced(&good, b"data", b"C:\\x"), "leads out"),
        (good[..good.len() / 2].into(), "damaged or cut short"),
        (damaged, "damaged"),
        (huge, "limit of 4 GiB"),
        (zipped(&[("readme.txt", b"")]), "no DOS program"),
    ] {
        Folder::with(&[("a.zip", &bytes)]).run("a.zip").says(125, cause);
    }
}

#[test]
fn a_large_file_is_read_without_being_unpacked_first() {
    let files: [(&str, &[u8]); 2] = [("a.com", COUNTS), ("data", &vec![b'7'; 17 << 20])];
    let folder = Folder::with(&[("a.zip", &zipped(&files))]);
    assert_eq!([(); 2].map(|()| folder.run("a.zip").stdout), ["7", "8"]);
}

#[test]
fn a_conf_gives_drives_settings_and_commands_and_names_what_is_lacking() {
    let conf = b"\xEF\xBB\xBF[SDL]\r\noutput=opengl\r\n[sblaster]\r\nirq = 5\r\n[ipx]\r\nipx=true\r\n[autoexec]\r\n# a remark\r\n\
        @MOUNT C \".\\Game Files\"\r\nimgmount e c:\\cd.iso -t iso\r\nmount f ../music -t cdrom -label Songs\r\n\
        mixer master 50\r\nc:\r\ntype e:\\data\\readme.txt >nul\r\nvol f:\r\necho %BLASTER%\r\nhello\r\nexit\r\n";
    let cd = iso::cd(0, &[0; 512]);
    let files: [(&str, &[u8]); 4] =
        [("g/dosbox.conf", conf), ("g/game files/hello.com", HELLO), ("g/game files/CD.ISO", &cd), ("music/a", b"")];
    let folder = Folder::with(&files);
    folder.write("g.zip", &zipped(&files));
    for game in ["g", "g/dosbox.conf"] {
        let ended = folder.run(game);
        assert_eq!(ended.stderr, format!("jitdos: {game} asks for what jitdos lacks: ipx=true, MIXER\n"));
        assert_has(&ended.stdout, &["is SONGS", " I5 ", "Hello"]);
        assert_eq!(ended.status, Some(7));
    }
}

#[test]
fn gogs_folders_and_js_dos_bundles_start_by_their_confs() {
    let single = b"[autoexec]\nmount C \"..\"\nmount C \"..\\cloud_saves\" -t overlay\nc:\ntwo.com\nexit";
    let gog: [(&str, &[u8]); 6] = [
        ("g/dosboxGame.conf", b"[cpu]\ncycles=fixed 3000\n[autoexec]\n"),
        ("g/dosboxGame_single.conf", single),
        ("g/dosboxGame_settings.conf", b"[autoexec]\none"),
        ("g/DOSBOX/readme.txt", b""),
        ("g/one.com", b"\xC3"),
        ("g/two.com", HELLO),
    ];
    let folder = Folder::with(&gog);
    folder.write("g.zip", &zipped(&gog));
    folder.write(
        "g.jsdos",
        &zipped(&[(".jsdos/dosbox.conf", b"[autoexec]\nmount c .\nc:\ntwo"), ("one.com", b"\xC3"), ("two.com", HELLO)]),
    );
    for game in ["g", "g/dosboxGame.conf", "g/dosboxGame_single.conf", "g.zip", "g.jsdos"] {
        folder.run(game).gives(7, "Hello");
    }
}

#[test]
fn a_conf_cannot_reach_beyond_its_parent_or_into_the_home_folder() {
    let folder = Folder::with(&[("home/secret/a", b""), ("home/games/g/a", b"")]);
    let home = folder.path("home");
    let absolute = home.join("secret").display().to_string();
    for (conf, mounted) in [
        ("home/games/g", "../.."),
        ("home/games/g", "..\\..\\secret"),
        ("home/games/g", &absolute),
        ("home/games/g", "~"),
        ("home/games", ".."),
        ("home/games", "../secret"),
        ("home", "."),
    ] {
        folder.write(&format!("{conf}/dosbox.conf"), format!("[autoexec]\nmount c \"{mounted}\"\ndir").as_bytes());
        let mut command = folder.command(&format!("{conf}/dosbox.conf"));
        crate::rig::finish(command.env("HOME", &home).env("USERPROFILE", &home), b"").says(125, "home folder");
    }
}

#[test]
fn a_zip_of_floppies_gets_them_in_drive_a() {
    let folder = Folder::with(&[
        ("one.img", &media::floppy()),
        ("two.img", &media::floppy()),
        ("DATA", b"5"),
        ("go.com", COUNTS),
    ]);
    for (image, file) in [("one.img", "go.com"), ("one.img", "data")] {
        assert_eq!(folder.run(&format!("--save-disk --drive A={image} command /c copy {file} a:")).status, Some(0));
    }
    folder.write("a.zip", &zipped(&[("disk1.img", &folder.read("one.img")), ("disk2.img", &folder.read("two.img"))]));
    assert_eq!(["a.zip", "a.zip", "one.img", "one.img"].map(|game| folder.run(game).stdout), ["5", "6", "5", "6"]);
    folder.run("--export-changes new.img a.zip/disk1.img").gives(0, "");
    assert_eq!(folder.run("new.img").stdout, "7");
}

#[test]
fn a_game_in_another_folder_finds_its_data_and_a_tool_works_on_the_users() {
    let folder = Folder::with(&[("games/a/a.com", COUNTS), ("games/a/data", b"1"), ("games/a/go.bat", b"@a")]);
    for (line, printed) in [("games/a/a.com", "1"), ("games/a/a.com -fast", "2"), ("games/a/go.bat", "3")] {
        folder.run(line).gives(0, printed);
    }
    folder.run("games/a/a.com data").gives(1, "");
    folder.write("data", b"7");
    folder.run("games/a/a.com").gives(0, "7");
}
