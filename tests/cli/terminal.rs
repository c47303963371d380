//! jitdos in a real terminal, which tmux provides.

use crate::rig::{Folder, JITDOS, await_part, finish};

/// A shell in a tmux server of its own.
struct Terminal(Folder);

impl Terminal {
    /// Runs jitdos, and then prints its status and whether the terminal is as it was.
    fn running(arguments: &str, files: &[(&str, &[u8])]) -> Self {
        let terminal = Self(Folder::with(files));
        let report = r#"echo "status $?"; [ "$(stty -g)" = "$before" ] && echo restored; sleep 100"#;
        let script = format!(r#"trap : INT; before=$(stty -g); "$0" --timeout 100 {arguments}; {report}"#);
        terminal.tmux(&["new-session", "-d", "-x", "100", "-y", "40", "sh", "-c", &script, *JITDOS]);
        terminal
    }

    fn tmux(&self, arguments: &[&str]) -> String {
        let mut tmux = self.0.tool("tmux");
        tmux.env("LC_ALL", "C.UTF-8").env("COLORTERM", "truecolor").args(["-u", "-f", "/dev/null", "-S", "socket"]);
        finish(tmux.args(arguments), b"").stdout
    }

    fn press(&self, keys: &[&str]) {
        self.tmux(&[&["send-keys"], keys].concat());
    }

    #[track_caller]
    fn shows(&self, part: &str) {
        await_part(part, || self.tmux(&["capture-pane", "-p", "-e"]));
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.tmux(&["kill-server"]);
    }
}

#[test]
#[ignore = "needs tmux"]
fn without_a_display_the_snake_is_played_in_the_terminal() {
    let terminal = Terminal::running("", &[]);
    terminal.shows("☻");
    terminal.press(&["Escape"]);
    terminal.shows("status 0\nrestored");
}

#[test]
#[ignore = "needs tmux"]
fn graphics_are_half_blocks_and_arrows_reach_the_program() {
    // Mode 13h with its top row white; wait for a key; mode 3; end with the key's scan code.
    let program = b"\xB0\x13\xCD\x10\x68\x00\xA0\x07\xB0\x0F\xB5\x02\xF3\xAA\xCD\x16\x50\xB8\x03\x00\xCD\x10\x58\x88\xE0\xB4\x4C\xCD\x21";
    let terminal = Terminal::running("--terminal a", &[("a.com", program)]);
    terminal.shows("▀");
    terminal.press(&["Left"]);
    terminal.shows("status 75\nrestored");
}

#[test]
#[ignore = "needs tmux"]
fn the_console_speaks_the_code_page_takes_single_keys_and_is_restored_after_ctrl_c() {
    // Print character 82h, and then for ever read a key and print the next character.
    let program = b"\xB2\x82\xB4\x02\xCD\x21\xB4\x08\xCD\x21\x40\x92\xEB\xF4";
    for (page, keys, shown) in [("437", ["a", "é"], "ébâ"), ("866", ["a", "Я"], "Вbа")] {
        let terminal = Terminal::running(&format!("--code-page {page} a"), &[("a.com", program)]);
        terminal.shows(&shown[..2]);
        terminal.press(&keys);
        terminal.shows(shown);
        terminal.press(&["C-c"]);
        terminal.shows("status 130\nrestored");
    }
}

#[test]
#[ignore = "needs tmux"]
fn on_the_pcs_screen_ctrl_c_is_a_key_and_quitting_takes_two_presses() {
    // For ever, read a key from the BIOS and show it there.
    let terminal = Terminal::running("--terminal a", &[("a.com", b"\xB4\x00\xCD\x16\xB4\x0E\xCD\x10\xEB\xF6")]);
    terminal.shows("MIPS");
    terminal.press(&["C-c", "C-c", "C-c", "C-M-q", "x"]);
    terminal.shows("♥♥♥x");
    terminal.press(&["C-M-q", "C-M-q"]);
    terminal.shows("status 0\nrestored");
}

#[test]
#[ignore = "needs tmux"]
fn a_click_in_the_terminal_reaches_a_program_that_shows_a_pointer() {
    // Show the pointer, wait for a press of the left button, and end with its row, in eighths.
    let program = b"\xB8\x01\x00\xCD\x33\xF4\xB8\x05\x00\x31\xDB\xCD\x33\x4B\x78\xF5\x92\xB4\x4C\xCD\x21";
    let terminal = Terminal::running("--terminal a", &[("a.com", program)]);
    await_part("1", || terminal.tmux(&["display-message", "-p", "#{mouse_any_flag}"]));
    terminal.press(&["-l", "\x1b[<0;20;11M"]);
    terminal.shows("status 80\nrestored");
}
