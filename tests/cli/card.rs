//! `--card`, and playing a card.

use crate::rig::{Folder, HELLO};

/// Cards of [`HELLO`] in version 1 of each format. They are printed and kept, so these must always play.
const VERSION_1: [(&str, &[u8]); 4] = [
    ("card.png", include_bytes!("../cards/v1.png")),
    ("link.png", include_bytes!("../cards/v1-link.png")),
    ("IMG_0001", include_bytes!("../cards/v1-photo.jpg")),
    ("download", include_bytes!("../cards/v1-inverted.webp")),
];

fn noise(length: usize) -> Vec<u8> {
    let mut rng = fastrand::Rng::with_seed(1);
    (0..length).map(|_| rng.u8(..)).collect()
}

fn png(width: u32, height: u32, pixels: &[u8]) -> Vec<u8> {
    let mut file = Vec::new();
    let mut writer = png::Encoder::new(&mut file, width, height).write_header().unwrap();
    if !pixels.is_empty() {
        writer.write_image_data(pixels).unwrap();
    }
    drop(writer);
    file
}

#[test]
fn cards_of_version_1_play_from_a_file_and_from_a_photograph() {
    for (name, picture) in VERSION_1 {
        Folder::with(&[(name, picture)]).run(name).gives(7, "Hello");
    }
}

#[test]
fn a_card_holds_the_program_up_to_the_limit_that_is_told() {
    for (player, limit) in [("", 2940), ("--player-url https://example.org/p", 2182)] {
        // Deflate adds five bytes to what it cannot compress.
        let program = |size: usize| [HELLO, &noise(size - 5 - HELLO.len())].concat();
        let folder = Folder::with(&[("a.com", &program(limit)), ("b.com", &program(limit + 1))]);
        folder.run(&format!("--card a.png {player} a")).gives(7, "Hello");
        folder.run("--keep back.com a.png").gives(7, "Hello");
        assert_eq!(folder.read("back.com"), program(limit));
        let refused = folder.run(&format!("--card b.png {player} b"));
        refused.says(125, &format!("the limit of a QR code is {limit} bytes"));
        assert!(refused.stdout.is_empty() && !folder.path("b.png").exists());
    }
}

#[test]
fn a_card_shows_the_picture_from_before_the_program_cleared_it() {
    // Mode 13h with an orange background, half a second, and then mode 3.
    let program = b"\xB8\x13\x00\xCD\x10\xB8\x10\x10\x31\xDB\xB6\x3F\xB9\x01\x20\xCD\x10\xB9\x09\x00\xF4\xE2\xFD\xB8\x03\x00\xCD\x10\xC3";
    let folder = Folder::with(&[("a.com", program)]);
    folder.run("--headless --speed 486 --card a.png a").gives(0, "");
    let (size, pixels) = folder.picture("a.png");
    assert_eq!((size, pixels.iter().filter(|&&pixel| pixel == [0xFF, 0x82, 0x04]).count()), ((1500, 2100), 960 * 720));
}

#[test]
fn a_card_of_a_boot_sector_boots() {
    // mov ax, 0E21h; int 10h; jmp $
    let sector = [&b"\xB8\x21\x0E\xCD\x10\xEB\xFE"[..], &[0; 503], b"\x55\xAA"].concat();
    let folder = Folder::with(&[("a.bin", &sector)]);
    folder.run("--headless --speed 486 --seconds 0.1 --card a.png --boot a.bin");
    folder.run("--headless --speed 486 --seconds 0.1 --screen-text screen --keep a.img a.png");
    assert_eq!((folder.text("screen").trim(), folder.read("a.img")), ("!", sector));
    folder.run("--check a.png").says(125, "holds a disk");
}

#[test]
fn a_picture_that_gives_no_program_is_named_with_the_cause() {
    for (name, bytes, cause) in [
        ("blank.png", &png(40, 30, &[255; 1200])[..], "no QR code"),
        ("noise.png", &png(300, 300, &noise(90_000)), "no QR code"),
        ("line.png", &png(5000, 1, &noise(5000)), "no QR code"),
        ("huge.png", &png(60_000, 60_000, &[]), "60000x60000 pixels"),
        ("cut.png", &VERSION_1[0].1[..500], "damaged or cut short"),
        ("cut.jpg", &VERSION_1[2].1[..100], "damaged or cut short"),
        ("cut.webp", &VERSION_1[3].1[..500], "damaged or cut short"),
        ("empty.png", b"", "not a PNG, JPEG or WebP"),
    ] {
        let ended = Folder::with(&[(name, bytes)]).run(name);
        [name, cause].iter().for_each(|part| ended.says(125, part));
    }
    Folder::with(&[]).run("--card a.png --player-url example.org --hex C3").says(2, "whole address");
}
