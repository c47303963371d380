//! Chooses the picture for `--card`: the last that showed something, since many programs clear the screen as they end.

use std::path::{Path, PathBuf};

use super::still;
use crate::clock::{MILLISECOND, Time};
use crate::frontend::card::Card;
use crate::frontend::ending::Ending;
use crate::screen::Frame;

const PERIOD: Time = 50 * MILLISECOND;

pub(super) struct CardRecorder {
    path: PathBuf,
    /// None until a program has been loaded.
    card: Option<Card>,
    picture: Option<Frame>,
    pub(super) next_picture: Time,
}

impl CardRecorder {
    pub(super) fn new(path: &Path) -> Self {
        Self { path: path.into(), card: None, picture: None, next_picture: PERIOD }
    }

    pub(super) fn start(&mut self, card: Card) {
        self.card = Some(card);
        self.picture = None;
    }

    pub(super) fn add(&mut self, frame: &Frame, is_blank: bool, now: Time) {
        self.next_picture = now.saturating_add(PERIOD);
        if !is_blank && frame.pixels.iter().any(|&pixel| pixel != 0) {
            self.picture = Some(frame.clone());
        }
    }

    pub(super) fn finish(self) -> Result<(), Ending> {
        let Some(card) = self.card else { return Ok(()) };
        let (sheet, dots_an_inch) = card.draw(self.picture.as_ref());
        still::save_png(&self.path, &sheet, Some(dots_an_inch))
    }
}
