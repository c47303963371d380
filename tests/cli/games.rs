//! What games need of the command: its cards, its code pages, its advice, and scripts that click and wait.

use crate::rig::{Ended, Folder, assert_has, finish};

fn play(folder: &Folder, options: &str, keys: &str, program: &str) -> Ended {
    finish(folder.command(&format!("--headless --speed 386 {options}")).args(["--keys", keys, program]), b"")
}

/// A program that prints `text` and ends with `status`.
fn complaining(text: &str, status: u8) -> Vec<u8> {
    // mov dx, text; mov ah, 9; int 21h; mov ax, 4Cxxh; int 21h
    [&[0xBA, 0x0C, 1, 0xB4, 9, 0xCD, 0x21, 0xB8, status, 0x4C, 0xCD, 0x21], text.as_bytes(), b"$"].concat()
}

#[test]
fn the_environment_describes_the_sound_cards() {
    let folder = Folder::with(&[]);
    assert_has(&folder.run("command /c set").stdout, &["BLASTER=A220 I7 D1 H5 P330 T6", "ULTRASND=240,3,3,5,5"]);
    let chosen = folder.run("--blaster sbpro --blaster-irq 5 --blaster-dma 3 --no-ultrasound command /c set").stdout;
    assert!(chosen.contains("BLASTER=A220 I5 D3 T4") && !chosen.contains("ULTRASND"), "{chosen}");
    folder.run("--blaster-irq 6 command").says(2, "use one of 2, 3, 5, 7, 10");
}

#[test]
fn a_program_that_fails_over_the_hardware_is_given_the_option_to_try() {
    let folder = Folder::with(&[
        ("ems.com", &complaining("Please remove EMM386.", 1)),
        ("mono.com", &complaining("A Hercules card is required", 1)),
        ("fine.com", &complaining("Sound Blaster found", 0)),
        ("cc.com", &complaining("EMS.C(3): 2 problems", 1)),
    ]);
    folder.run("ems").says(1, "try --no-ems");
    folder.run("mono").says(1, "try --video hercules");
    folder.run("fine").gives(0, "Sound Blaster found");
    folder.run("cc").gives(1, "EMS.C(3): 2 problems");
}

#[test]
fn typed_letters_reach_the_screen_in_the_code_page() {
    // again: mov ah, 0; int 16h; mov ah, 0Eh; int 10h; jmp again
    let folder = Folder::with(&[("echo.com", &[0xB4, 0, 0xCD, 0x16, 0xB4, 0x0E, 0xCD, 0x10, 0xEB, 0xF6])]);
    let picture = |code_page: u16, text: &str| {
        let options = format!("--code-page {code_page} --seconds 1 --screen-text - --screenshot end.png");
        play(&folder, &options, &format!("'{text}'"), "echo.com").gives(0, &format!("{text}\n"));
        folder.picture("end.png")
    };
    // These are all byte E0h.
    let pictures = [picture(437, "α"), picture(850, "Ó"), picture(866, "р")];
    assert!(pictures[0] != pictures[1] && pictures[1] != pictures[2] && pictures[0] != pictures[2]);
}

#[test]
fn a_script_clicks_on_a_pixel() {
    // mov ax, 13h; int 10h; wait: mov ax, 3; int 33h; test bx, bx; jz wait;
    // add cx, dx; lea ax, [bx + 4C00h]; add al, cl; int 21h
    let program = b"\xB8\x13\0\xCD\x10\xB8\x03\0\xCD\x33\x85\xDB\x74\xF7\x01\xD1\x8D\x87\0\x4C\0\xC8\xCD\x21";
    let folder = Folder::with(&[("mouse.com", program)]);
    // The driver counts two across for each pixel.
    play(&folder, "--seconds 2", "100ms move:300,150 click:10,30", "mouse.com").gives(2 * 10 + 30 + 1, "");
    play(&folder, "--seconds 2", "100ms rightclick:20,5", "mouse.com").gives(2 * 20 + 5 + 2, "");
}

#[test]
fn a_script_waits_for_text_on_the_screen_or_on_com1() {
    // mov cx, 10; mov ah, 86h; int 15h, which is 655 ms; flush: mov ax, 0C00h; int 21h
    let start = b"\xB9\x0A\0\xB4\x86\xCD\x15\xB8\0\x0C\xCD\x21";
    // mov ah, 0; int 16h; mov ah, 4Ch; int 21h
    let end = b"\xB4\0\xCD\x16\xB4\x4C\xCD\x21";
    // mov ax, 0E3Fh; int 10h
    let on_screen = [&start[..], b"\xB8\x3F\x0E\xCD\x10", end].concat();
    // mov dx, 3F8h; mov al, '?'; out dx, al
    let on_com1 = [&start[..], b"\xBA\xF8\x03\xB0\x3F\xEE", end].concat();
    for program in [on_screen, on_com1] {
        let folder = Folder::with(&[("ask.com", &program)]);
        let options = "--seconds 2 --serial serial.txt";
        play(&folder, options, "a until:'?' b", "ask.com").gives(b'b'.into(), "");
        play(&folder, options, "until:'never' b", "ask.com").gives(0, "");
    }
}

#[test]
fn a_game_hears_of_line_ends_only_if_it_fails_on_reading_them() {
    // mov dx, name; mov ax, 3D00h; int 21h; xchg bx, ax; mov ah, 3Fh; mov cx, 9; mov dh, 9; int 21h
    let read = |name: u8| [0xBA, name, 1, 0xB8, 0, 0x3D, 0xCD, 0x21, 0x93, 0xB4, 0x3F, 0xB9, 9, 0, 0xB6, 9, 0xCD, 0x21];
    let game = |reads: &[u8], status: u8| {
        // mov ax, 13h; int 10h; the reads; mov ax, 4Cxxh; int 21h
        let mut code = [b"\xB8\x13\0\xCD\x10", reads, &[0xB8, status, 0x4C, 0xCD, 0x21]].concat();
        code.resize(0x40, 0);
        code.extend(b"CFG\0ART\0");
        Folder::with(&[("game.com", &code), ("cfg", b"a\nb\n"), ("art", b"\0\x01")]).run("--headless game")
    };
    game(&read(0x40), 1).says(1, "LF line ends");
    game(&read(0x40), 0).gives(0, "");
    game(&[read(0x40), read(0x44)].concat(), 1).gives(1, "");
}
