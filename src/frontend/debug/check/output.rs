//! All that one run of a check showed, said and played, in a form that can be compared.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::traffic::Traffic;
use crate::clock::{SECOND, Time};
use crate::host::MemoryConsole;
use crate::machine::{Machine, Status};
use crate::screen::Frame;

#[derive(PartialEq, Eq)]
enum End {
    None,
    Exited(u8),
    Faulted,
}

pub(super) struct Output {
    end: End,
    fault: String,
    console: MemoryConsole,
    pub(super) traffic: Traffic,
    /// A hash of the picture at each look.
    pictures: Vec<u64>,
    last_picture: Frame,
    sound: DefaultHasher,
}

impl Output {
    pub(super) fn new(console: MemoryConsole) -> Self {
        let (traffic, pictures, last_picture, sound) = Default::default();
        Self { end: End::None, fault: String::new(), console, traffic, pictures, last_picture, sound }
    }

    pub(super) fn has_ended(&self) -> bool {
        self.end != End::None
    }

    /// Says whether `status` is the program's end.
    pub(super) fn note(&mut self, status: Status) -> bool {
        match status {
            Status::Exited(status) => self.end = End::Exited(status),
            Status::Faulted(fault) => {
                self.end = End::Faulted;
                self.fault = fault.to_string();
            }
            _ => {}
        }
        self.has_ended()
    }

    pub(super) fn look(&mut self, machine: &mut Machine) {
        while let Some(sound) = machine.take_sound() {
            (sound.start, sound.frames).hash(&mut self.sound);
        }
        // What a console program prints is compared as text, whenever it comes.
        if machine.screen_needed() {
            machine.frame(&mut self.last_picture);
            let mut hasher = DefaultHasher::new();
            self.last_picture.pixels.hash(&mut hasher);
            self.pictures.push(hasher.finish());
        }
    }

    /// How the run went, if it was given `length`.
    pub(super) fn summary(&self, length: Time) -> String {
        match self.end {
            End::None => format!("still running after {} s", length as f64 / SECOND as f64),
            End::Exited(status) => format!("ends with status {status}"),
            End::Faulted => format!("stops: {}", self.fault.lines().next().unwrap_or_default()),
        }
    }

    /// How this differs from the `usual` output, if at all.
    pub(super) fn differences(&self, usual: &Self) -> Option<String> {
        let printed = |output: &Self| (output.console.output(), output.console.errors());
        let differences = [
            (self.end != usual.end).then(|| match self.end {
                End::None => "it does not end".into(),
                End::Exited(status) => format!("it ends with status {status}"),
                End::Faulted => "it crashes".into(),
            }),
            (printed(self) != printed(usual)).then(|| "its text differs".into()),
            (self.pictures != usual.pictures).then(|| self.picture_difference(&usual.last_picture)),
            (self.sound.finish() != usual.sound.finish()).then(|| "its sound differs".into()),
            (self.traffic.written() != usual.traffic.written()).then(|| "its files differ".into()),
        ];
        differences.into_iter().flatten().reduce(|all, next| format!("{all}, {next}"))
    }

    fn picture_difference(&self, usual: &Frame) -> String {
        let ours = &self.last_picture.pixels;
        let theirs = &usual.pixels;
        match ours.iter().zip(theirs).filter(|(a, b)| a != b).count() {
            _ if ours.len() != theirs.len() => "its video mode differs".into(),
            0 => "its picture differs for a while".into(),
            count => format!("its picture differs ({}% of the last frame)", (count * 100).div_ceil(ours.len())),
        }
    }
}
