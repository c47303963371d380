//! The real window, on a virtual X server, with real key and mouse events.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use crate::rig::{Folder, Running, await_part, finish};

/// In mode 13h, prints each new byte that port 60h shows, and ends when Esc is released.
const SCAN_CODES: &[u8] =
    b"\xB0\x13\xCD\x10\xF4\xE4\x60\x38\xD8\x74\xF9\x88\xC3\x92\xB4\x06\xCD\x21\x80\xFB\x81\x75\xED\xC3";

struct Desktop {
    folder: Folder,
    display: String,
    server: Running,
}

impl Desktop {
    fn new(files: &[(&str, &[u8])]) -> Self {
        let mut xvfb = Command::new("Xvfb");
        xvfb.args(["-displayfd", "1", "-noreset", "-screen", "0", "960x720x24"]).stdout(Stdio::piped());
        let mut server = Running(xvfb.spawn().expect("Xvfb is installed"));
        let number = BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { folder: Folder::with(files), display: format!(":{number}"), server }
    }

    fn tool(&self, line: &str) -> String {
        let (program, arguments) = line.split_once(' ').unwrap();
        finish(self.folder.tool(program).env("DISPLAY", &self.display).args(arguments.split(' ')), b"").stdout
    }

    /// Starts jitdos, and gives its window the focus.
    fn open(&self, line: &str) -> Running {
        let jitdos = self.folder.start(self.folder.command(line).env("DISPLAY", &self.display));
        self.await_title("MIPS");
        self.tool("xdotool search --name jitdos windowfocus --sync");
        jitdos
    }

    #[track_caller]
    fn await_title(&self, part: &str) {
        await_part(part, || self.tool("xdotool search --name jitdos getwindowname"));
    }

    #[track_caller]
    fn await_output(&self, bytes: &[u8]) {
        await_part(&format!("{bytes:02X?}"), || format!("{:02X?}", self.folder.read("stdout")));
    }
}

impl Drop for Desktop {
    /// Asked to end, the server removes its socket.
    fn drop(&mut self) {
        finish(self.folder.tool("sh").args(["-c", &format!("kill {}", self.server.0.id())]), b"");
        self.server.wait();
    }
}

#[test]
#[ignore = "needs Xvfb, xdotool and setxkbmap"]
fn keys_keep_their_scan_codes_under_any_layout_and_the_launching_enter_is_lost() {
    for layout in ["us", "ru", "fr"] {
        let desktop = Desktop::new(&[("a.com", SCAN_CODES)]);
        desktop.tool("xdotool keydown Return");
        desktop.tool(&format!("setxkbmap {layout}"));
        let _jitdos = desktop.open("a");
        // 25 is the key that a US keyboard has W on.
        desktop.tool("xdotool keyup Return keydown 25");
        desktop.await_output(&[0x11]);
        desktop.tool("xdotool keyup 25");
        desktop.await_output(&[0x11, 0x91]);
        desktop.tool("xdotool keydown Left");
        desktop.await_output(&[0x11, 0x91, 0x4B]);
    }
}

#[test]
#[ignore = "needs Xvfb and xdotool"]
fn windows_gets_alt_enter() {
    // mov ax, 13h; int 10h; mov ax, 1605h; mov dx, 1; int 2Fh
    let start = [0xB8, 0x13, 0x00, 0xCD, 0x10, 0xB8, 0x05, 0x16, 0xBA, 0x01, 0x00, 0xCD, 0x2F];
    // again: mov ah, 10h; int 16h; mov dl, ah; mov ah, 2; int 21h; jmp again
    let print_keys = [0xB4, 0x10, 0xCD, 0x16, 0x88, 0xE2, 0xB4, 0x02, 0xCD, 0x21, 0xEB, 0xF4];
    let desktop = Desktop::new(&[("a.com", &[&start[..], &print_keys].concat())]);
    let _jitdos = desktop.open("a");
    desktop.tool("xdotool key alt+Return");
    desktop.await_output(&[0x1C]);
}

#[test]
#[ignore = "needs Xvfb and xdotool"]
fn a_held_key_is_released_when_the_focus_goes() {
    let desktop = Desktop::new(&[("a.com", SCAN_CODES)]);
    let _jitdos = desktop.open("a");
    desktop.tool("xdotool keydown Up");
    desktop.await_output(&[0x48]);
    desktop.tool("xdotool search --name jitdos windowunmap");
    desktop.await_output(&[0x48, 0xC8]);
}

#[test]
#[ignore = "needs Xvfb and xdotool"]
fn the_hotkeys_work_the_run() {
    let desktop = Desktop::new(&[]);
    let mut jitdos = desktop.open("--mute --cycles 3000 --demo snake");
    let steps = [
        ("Next", "1500 cycles (at)"),
        ("shift+Prior", "1875 cycles"),
        ("p", "paused"),
        ("r", "again to restart"),
        ("p", "MIPS"),
        ("p", "paused"),
        ("r ctrl+alt+r", "MIPS"),
        ("o", "recording"),
        ("c", "saved"),
        ("q", "again to quit"),
    ];
    for (key, title) in steps {
        desktop.tool(&format!("xdotool key ctrl+alt+{key}"));
        desktop.await_title(title);
    }
    desktop.tool("xdotool key Left ctrl+alt+q ctrl+alt+q");
    assert_eq!(jitdos.wait().code(), Some(0));
    assert_eq!(desktop.folder.picture("jitdos-1.png").0, (360, 400));
    assert!(!crate::capture::frames(&desktop.folder.read("jitdos-1.gif")).is_empty());
}

#[test]
#[ignore = "needs Xvfb and xdotool"]
fn a_click_reaches_the_program_and_its_last_picture_stays_until_a_key() {
    // In mode 13h, wait for a button, and end with the pointer's row.
    let program = b"\xB0\x13\xCD\x10\xF4\xB8\x03\x00\xCD\x33\x4B\x78\xF7\x92\xB4\x4C\xCD\x21";
    let desktop = Desktop::new(&[("a.com", program)]);
    let mut jitdos = desktop.open("a");
    desktop.tool("xdotool search --name jitdos mousemove --window %1 100 542 mousedown 1");
    desktop.await_title("ended, press a key");
    desktop.tool("xdotool key space");
    assert_eq!(jitdos.wait().code(), Some(150));
}

/// In mode 13h, prints each character that INT 16h gives, or for a key with none its scan code.
const TYPED: &[u8] = b"\xB0\x13\xCD\x10\xB4\x10\xCD\x16\x84\xC0\x75\x02\x88\xE0\x92\xB4\x06\xCD\x21\xEB\xEF";

#[test]
#[ignore = "needs Xvfb and xdotool"]
fn the_keys_of_borlands_editors_reach_the_program_though_its_input_has_ended() {
    let desktop = Desktop::new(&[("a.com", TYPED)]);
    let mut jitdos = desktop.open("--hotkey quit=shift+f12 a");
    desktop.tool("xdotool key ctrl+F5 ctrl+F9 ctrl+F12 ctrl+alt+q");
    desktop.await_output(&[0x62, 0x66, 0x8A, 0x10]);
    desktop.tool("xdotool key shift+F12 shift+F12");
    assert_eq!(jitdos.wait().code(), Some(0));
}

#[test]
#[ignore = "needs Xvfb, xdotool and setxkbmap"]
fn keys_type_what_the_hosts_layout_says_even_after_it_has_changed() {
    let desktop = Desktop::new(&[("a.com", TYPED)]);
    let _jitdos = desktop.open("a");
    desktop.tool("xdotool key 29");
    desktop.await_output(b"y");
    desktop.tool("setxkbmap de");
    // Those are Y, Shift with the semicolon, AltGr with Q, and Caps Lock and Y, on a US keyboard.
    desktop.tool("xdotool key 29 keydown 50 key 47 keyup 50 keydown 108 key 24 keyup 108 key 66 29");
    desktop.await_output(b"yz\x99@Z");
}

#[test]
#[ignore = "needs Xvfb, xdotool and xclip"]
fn the_hosts_num_lock_and_clipboard_are_the_pcs() {
    let text = "More than the 15 keys of the buffer, in MiXeD case";
    let desktop = Desktop::new(&[("a.com", TYPED), ("text", format!("{text}: é\n").as_bytes())]);
    let mut xclip = desktop.folder.tool("xclip");
    xclip.env("DISPLAY", &desktop.display).args(["-quiet", "-selection", "clipboard", "text"]).stderr(Stdio::null());
    let _owner = Running(xclip.spawn().expect("xclip is installed"));
    await_part(text, || desktop.tool("xclip -o -selection clipboard"));
    desktop.tool("xdotool key Num_Lock");
    let _jitdos = desktop.open("a");
    // 87 is the keypad's 1.
    desktop.tool("xdotool key 87 ctrl+alt+v");
    desktop.await_output(&[b"1", text.as_bytes(), b": \x82\r"].concat());
}

#[test]
#[ignore = "needs Xvfb and xdotool"]
fn a_chosen_speed_is_remembered_for_that_program_unless_the_run_is_scripted() {
    let desktop = Desktop::new(&[("a.com", SCAN_CODES), ("b.com", TYPED)]);
    let first = desktop.open("a");
    desktop.tool("xdotool key ctrl+alt+Next ctrl+alt+Next");
    desktop.await_title("6000 cycles (386)");
    drop(first);
    for (line, title) in
        [("a", "- 6000 cycles"), ("b", "- auto"), ("--seconds 60 a", "- auto"), ("--speed max a", "- max")]
    {
        await_part("[]", || format!("[{}]", desktop.tool("xdotool search --name jitdos")));
        let _jitdos = desktop.open(line);
        desktop.await_title(title);
    }
}

#[test]
#[ignore = "needs Xvfb and xdotool"]
fn a_speed_that_was_remembered_in_version_1_of_the_file_is_used() {
    let speeds = b"jitdos speeds 1\nef7710cecb2e11de 386 a.com\n";
    let desktop = Desktop::new(&[("a.com", SCAN_CODES), ("state/jitdos/speeds", speeds)]);
    let _jitdos = desktop.open("a");
    desktop.await_title("6000 cycles (386)");
}

#[test]
#[ignore = "needs Xvfb and xdotool"]
fn a_captured_mouse_moves_further_than_the_window_is_wide() {
    // In mode 13h, add up the mouse's movement to the right, and print a byte at each tick once it is 1000.
    let program = b"\xB0\x13\xCD\x10\x31\xFF\xF4\xB8\x0B\x00\xCD\x33\x01\xCF\x81\xFF\xE8\x03\x7C\xF2\xB4\x06\xB2!\xCD\x21\xEB\xEA";
    let desktop = Desktop::new(&[("a.com", program)]);
    let _jitdos = desktop.open("a");
    desktop.tool("xdotool search --name jitdos mousemove --window %1 100 100 click 1");
    desktop.await_title("Ctrl+Alt+G frees the mouse");
    await_part("!", || desktop.tool("xdotool mousemove_relative 100 0") + &desktop.folder.text("stdout"));
    desktop.tool("xdotool key ctrl+alt+g");
    desktop.await_title("auto - jitdos");
}

#[test]
#[ignore = "needs Xvfb and xdotool"]
fn the_window_fills_the_screen_and_comes_back() {
    let desktop = Desktop::new(&[("a.com", SCAN_CODES)]);
    let _jitdos = desktop.open("a");
    desktop.tool("xdotool search --name jitdos windowsize --sync 400 300");
    for size in ["960x720", "400x300"] {
        desktop.tool("xdotool key ctrl+alt+f");
        await_part(size, || desktop.tool("xdotool search --name jitdos getwindowgeometry"));
    }
}

/// In mode 13h, counts the keys that are typed, and prints each count as a digit.
const COUNTER: &[u8] = b"\xB0\x13\xCD\x10\xB20\xB4\x00\xCD\x16\x42\xB4\x02\xCD\x21\xEB\xF5";

#[test]
#[ignore = "needs Xvfb and xdotool"]
fn states_have_slots_and_a_save_or_a_load_can_be_undone() {
    let desktop = Desktop::new(&[("a.com", COUNTER)]);
    desktop.folder.run("--headless --speed 386 --seconds 0.1 --save-state a.state a.com").gives(0, "");
    let yesterdays = desktop.folder.read("a.state");
    let _jitdos = desktop.open("a.com");
    let press = |keys: &str, news: &str| {
        desktop.tool(&format!("xdotool key {keys}"));
        desktop.folder.await_text("stderr", news);
    };
    let count = |printed: &str| {
        desktop.tool("xdotool key a");
        desktop.folder.await_text("stdout", printed);
    };
    count("1");
    press("ctrl+alt+k", "the old one is now a.old1.state");
    assert!(desktop.folder.read("a.old1.state") == yesterdays);
    count("12");
    press("ctrl+alt+u", "loaded a.state");
    press("ctrl+alt+x", "the load is undone");
    count("123");
    press("ctrl+alt+x", "a.state is as it was");
    assert!(desktop.folder.read("a.state") == yesterdays);
    press("ctrl+alt+n ctrl+alt+k", "saved a.2.state");
    count("1234");
    press("ctrl+alt+u", "loaded a.2.state");
    count("12344");
}

/// Xlib then calls `exit` on the window's thread, as Cmd-Q does on macOS.
#[test]
#[ignore = "needs Xvfb and xdotool"]
fn the_files_are_completed_when_the_display_goes_away() {
    let desktop = Desktop::new(&[("a.com", COUNTER)]);
    let mut jitdos = desktop.open("--save-state s a.com");
    desktop.tool(&format!("kill {}", desktop.server.0.id()));
    jitdos.wait();
    desktop.folder.run("--headless --load-state s --keys a --seconds 1").gives(0, "1");
}

#[test]
#[ignore = "needs Xvfb and xdotool"]
fn a_disks_changes_are_kept_with_no_options() {
    // Adds one to the first byte of the second sector, and switches off once that makes two.
    let tally = b"\xBB\x00\x06\xB9\x02\x00\xB8\x01\x02\xCD\x13\xFE\x07\xB8\x01\x03\xCD\x13\x80\x3F\x02\x75\xFE";
    let desktop = Desktop::new(&[("a.img", &crate::disks::disk(&[tally, crate::disks::POWER_OFF], 512))]);
    drop(desktop.open("a.img"));
    finish(desktop.folder.command("a.img").env("DISPLAY", &desktop.display), b"").gives(0, "");
    desktop.folder.run("--headless --seconds 0.1 --save-disk a.img").says(0, "are set aside");
    desktop.folder.run("--export-changes old.img --generation 1 a.img").gives(0, "");
    assert_eq!(["a.img", "old.img"].map(|name| desktop.folder.read(name)[512]), [1, 2]);
}

#[test]
#[ignore = "needs Xvfb and xdotool"]
fn a_games_menu_remembers_the_program_and_the_settings() {
    let files: [(&str, &[u8]); 2] = [("one.com", b"\xC3"), ("two.com", COUNTER)];
    let desktop = Desktop::new(&[("a.zip", &crate::bundles::zipped(&files))]);
    let jitdos = desktop.folder.start(desktop.folder.command("a.zip").env("DISPLAY", &desktop.display));
    desktop.await_title("menu");
    desktop.tool("xdotool search --name jitdos windowfocus --sync key Down Return");
    desktop.await_title("MIPS");
    desktop.tool("xdotool key ctrl+alt+e Down Down Return");
    desktop.folder.await_text("stderr", "saved a.state");
    desktop.tool("xdotool key Down Down Down Down Down Left Escape a");
    desktop.folder.await_text("stdout", "1");
    drop(jitdos);

    let _jitdos = desktop.open("a.zip");
    desktop.tool("xdotool key a");
    desktop.folder.await_text("stdout", "1");
    let remembered = std::fs::read_dir(desktop.folder.path("state/jitdos/games")).unwrap().next().unwrap().unwrap();
    assert_eq!(std::fs::read(remembered.path()).unwrap(), b"jitdos game 1\nprogram=C:\\two.com\nvolume=90\n");
}

#[test]
#[ignore = "needs Xvfb and xdotool"]
fn a_hotkeys_ctrl_does_not_reach_the_game_but_a_tap_of_ctrl_does() {
    let desktop = Desktop::new(&[("a.com", SCAN_CODES)]);
    let _jitdos = desktop.open("a");
    desktop.tool("xdotool key --delay 0 ctrl+alt+k");
    desktop.folder.await_text("stderr", "saved");
    desktop.tool("xdotool keydown a");
    await_part("1E", || format!("{:02X?}", desktop.folder.read("stdout")));
    assert_eq!(desktop.folder.read("stdout"), [0x1E]);
    desktop.tool("xdotool keydown ctrl");
    desktop.await_output(&[0x1E, 0x1D]);
}
