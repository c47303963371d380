//! Runs the command in a folder of its own, with no display.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use tempfile::TempDir;

/// The command. An emulated test cannot start a binary of its own kind, so it gets a script that uses cargo's runner.
pub static JITDOS: LazyLock<&str> = LazyLock::new(|| {
    let (binary, script) = (env!("CARGO_BIN_EXE_jitdos"), concat!(env!("CARGO_TARGET_TMPDIR"), "/jitdos"));
    match std::env::var("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER") {
        Ok(runner) if cfg!(target_arch = "aarch64") => {
            let write = r#"printf '#!/bin/sh\nexec "%s" "%s" "$@"\n' "$(command -v "$0")" "$1" >"$2" && chmod +x "$2""#;
            finish(Command::new("sh").args(["-c", write, &runner, binary, script]), b"").gives(0, "");
            script
        }
        _ => binary,
    }
});
/// The options that pick each engine.
pub const ENGINES: [&str; 2] = ["", "--interp"];
/// `mov dx, text; mov ah, 9; int 21h; mov ax, 4C07h; int 21h; text: db "Hello$"`
pub const HELLO: &[u8] = b"\xBA\x0C\x01\xB4\x09\xCD\x21\xB8\x07\x4C\xCD\x21Hello$";
/// Prints `x` for ever.
pub const CHATTER: &[u8] = b"\xB4\x02\xB2x\xCD\x21\xEB\xF8";

/// Far longer than anything takes, so that a test fails and does not hang.
const PATIENCE: Duration = Duration::from_secs(60);

/// The second folder stands for the user's data folder.
pub struct Folder(TempDir, TempDir);

#[derive(Debug)]
pub struct Ended {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    pub fn with(files: &[(&str, &[u8])]) -> Self {
        let folder = Self(TempDir::new().unwrap(), TempDir::new().unwrap());
        files.iter().for_each(|(name, bytes)| folder.write(name, bytes));
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: &[u8]) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    #[track_caller]
    pub fn text(&self, name: &str) -> String {
        String::from_utf8_lossy(&self.read(name)).into()
    }

    /// The size of a PNG file, and its pixels.
    pub fn picture(&self, name: &str) -> ((u32, u32), Vec<[u8; 3]>) {
        let mut decoder = png::Decoder::new(std::io::Cursor::new(self.read(name)));
        decoder.set_transformations(png::Transformations::EXPAND);
        let mut reader = decoder.read_info().unwrap();
        let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
        let info = reader.next_frame(&mut bytes).unwrap();
        ((info.width, info.height), bytes.as_chunks().0.to_vec())
    }

    /// Any program, to be run here.
    pub fn tool(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.0.path())
            .env_remove("DISPLAY")
            .env_remove("WAYLAND_DISPLAY")
            .env("XDG_STATE_HOME", self.path("state"))
            .env("XDG_DATA_HOME", self.1.path())
            .stdin(Stdio::null());
        command
    }

    /// jitdos, with the words of `line` as its arguments.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.tool(*JITDOS);
        command.args(["--timeout", &PATIENCE.as_secs().to_string()]).args(line.split_whitespace());
        command
    }

    pub fn run(&self, line: &str) -> Ended {
        finish(&mut self.command(line), b"")
    }

    /// As [`Self::run`], as if the disk were full once a file has so many blocks of 512 bytes.
    #[cfg(unix)]
    pub fn run_short_of_room(&self, blocks: u32, line: &str) -> Ended {
        finish(self.tool("sh").args(["-c", &format!("ulimit -f {blocks}; exec \"$0\" {line}"), *JITDOS]), b"")
    }

    /// Starts a command whose output goes to the files `stdout` and `stderr`.
    pub fn start(&self, command: &mut Command) -> Running {
        let [stdout, stderr] = ["stdout", "stderr"].map(|name| File::create(self.path(name)).unwrap());
        Running(command.stdout(stdout).stderr(stderr).spawn().unwrap())
    }

    #[track_caller]
    pub fn await_text(&self, name: &str, part: &str) {
        await_part(part, || self.text(name));
    }
}

/// Runs a command to its end.
pub fn finish(command: &mut Command, input: &[u8]) -> Ended {
    let started = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = started.unwrap_or_else(|error| panic!("cannot run {:?}: {error}", command.get_program()));
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into());
    Ended { status: output.status.code(), stdout, stderr }
}

impl Ended {
    /// Expects this status and output, and no message.
    #[track_caller]
    pub fn gives(&self, status: i32, stdout: &str) {
        assert_eq!((self.status, &self.stdout[..], &self.stderr[..]), (Some(status), stdout, ""));
    }

    /// Expects this status, and a message with this in it.
    #[track_caller]
    pub fn says(&self, status: i32, part: &str) {
        assert!(self.status == Some(status) && self.stderr.contains(part), "expected {status}, {part:?}: {self:?}");
    }
}

/// A process that is killed if the test leaves it running.
pub struct Running(pub Child);

impl Running {
    pub fn wait(&mut self) -> ExitStatus {
        self.0.wait().unwrap()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Looks again and again, until what is seen has `part` in it.
#[track_caller]
pub fn await_part(part: &str, mut look: impl FnMut() -> String) {
    let start = Instant::now();
    loop {
        let seen = look();
        if seen.contains(part) {
            return;
        }
        assert!(start.elapsed() < PATIENCE, "{part:?} never came in:\n{seen}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "{part:?} is not in:\n{text}"));
}
