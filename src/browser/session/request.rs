//! What the worker may ask of a session.

use serde::Deserialize;

use crate::bios::mouse::MouseButton;
use crate::browser::blob::Blob;
use crate::browser::setup::{Keystroke, NamedFile, Speed};

/// Each is a method of `Machine` in web/src/index.d.ts, a control of the player's, or a step of the worker's loop.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(in crate::browser) enum Request {
    Run,
    Resume,
    Restart,
    /// Runs a program from the drives, by its name and with these arguments.
    Start(String, String),
    Describe,
    Programs,
    /// Puts files beside the program.
    AddFiles(Vec<NamedFile>),
    SwapDisks,
    TakeChanges,
    /// Of the drive or the disk with this name, and the paths whose changes have not been stored.
    DescribeChanges(String, Vec<String>),
    SetSpeed(Speed),
    TakeOutput,
    TakeScreen(bool),
    Key(Keystroke),
    ReleaseAll,
    SetLocks(bool, bool),
    Type(String),
    MoveMouse(f32, f32),
    MoveMouseBy(f32, f32),
    SetMouseButton(#[serde(with = "Button")] MouseButton, bool),
    TurnMouseWheel(i32),
    SetJoystick(Option<([f32; 4], [bool; 4])>),
    WrittenFiles,
    ReadFile(String),
    EncodeLink(String),
    /// With the files that have been written, or not.
    SaveState(bool),
    LoadState {
        bytes: Blob,
        #[serde(default)]
        files: Vec<NamedFile>,
    },
    UndoLoad,
    /// The milliseconds for which the button has been held, and whether it has only just been pressed.
    Rewind(u32, bool),
    Stats,
}

#[derive(Deserialize)]
#[serde(remote = "MouseButton", rename_all = "lowercase")]
enum Button {
    Left,
    Right,
    Middle,
}
