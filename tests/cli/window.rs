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
    let steps = [("F11", "2000 cycles"), ("F12", "3000 cycles"), ("F8", "paused"), ("F7", "MIPS"), ("F6", "recording")];
    for (key, title) in steps {
        desktop.tool(&format!("xdotool key ctrl+{key}"));
        desktop.await_title(title);
    }
    desktop.tool("xdotool key ctrl+F5 ctrl+F9");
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
