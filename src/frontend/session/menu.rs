//! The menu over the picture. The PC stands still while it is open, and what is chosen is remembered for the game.

use std::sync::Arc;

use super::{Session, pad};
use crate::devices::disk::DiskId;
use crate::frontend::ending::Ending;
use crate::frontend::game::Choice;
use crate::frontend::gamepad::BUTTONS;
use crate::frontend::hotkeys::Hotkey;
use crate::frontend::view::{MenuView, Scaling};
use crate::frontend::{keyboard, states};
use crate::machine::Key;
use crate::screen::Frame;

/// The name under which a game's program is remembered.
pub(super) const PROGRAM: &str = "program";

/// A number that the menu steps through, which is remembered under its name.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Setting {
    name: &'static str,
    label: &'static str,
    usual: i32,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// In steps of 10, from the first to the second.
    Percent(i32, i32),
    OneOf(&'static [&'static str]),
}

pub(super) const VOLUME: Setting = Setting { name: "volume", label: "Volume", usual: 100, kind: Kind::Percent(0, 200) };
pub(super) const SENSITIVITY: Setting =
    Setting { name: "mouse", label: "Mouse sensitivity", usual: 100, kind: Kind::Percent(10, 400) };
const PICTURE: Setting =
    Setting { name: "picture", label: "Picture", usual: 0, kind: Kind::OneOf(&["sharp", "whole pixels", "CRT"]) };
pub(super) const PAD_ROLE: Setting =
    Setting { name: "pad", label: "The gamepad is", usual: 0, kind: Kind::OneOf(&["auto", "keys", "joystick"]) };

impl Setting {
    /// The nearest that it can be. A list goes round.
    fn limited(self, number: i32) -> i32 {
        match self.kind {
            Kind::Percent(least, most) => number.clamp(least, most),
            Kind::OneOf(names) => number.rem_euclid(names.len() as i32),
        }
    }

    pub(super) fn value(self, number: i32) -> String {
        match self.kind {
            Kind::Percent(..) => format!("{number}%"),
            Kind::OneOf(names) => names[number as usize].into(),
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Page {
    #[default]
    Main,
    Controls,
    Programs,
}

#[derive(Clone, Copy, PartialEq)]
enum Row {
    Resume,
    Slot,
    /// Does what a hotkey does.
    Hotkey(Hotkey, &'static str),
    Disc,
    /// Takes the disk out of the drive of this name, or puts it back.
    Eject(DiskId, &'static str),
    Speed,
    FastForward,
    Setting(Setting),
    Page(Page, &'static str),
    KeysAsJoystick,
    Button(usize),
    Program(usize),
    Prompt,
    Quit,
}

#[derive(Default)]
pub(super) struct Menu {
    page: Page,
    selected: usize,
    /// Whether the next key is to become the selected button's.
    awaits_key: bool,
    /// That of the state in the slot.
    picture: Option<Arc<Frame>>,
}

impl Menu {
    pub(super) fn of_programs() -> Self {
        Self { page: Page::Programs, ..Self::default() }
    }
}

impl Session<'_> {
    pub(super) fn setting(&self, setting: Setting) -> i32 {
        setting.limited(self.preferences.get(setting.name).unwrap_or(setting.usual))
    }

    pub(super) fn scaling(&self) -> Scaling {
        [Scaling::Sharp, Scaling::Whole, Scaling::Crt][self.setting(PICTURE) as usize]
    }

    /// Names the menu's hotkey for a moment, to somebody who is playing.
    pub(super) fn show_menu_hint(&mut self) {
        if !self.options.is_scripted() && self.menu.is_none() && self.controls.hotkeys.has(Hotkey::Menu) {
            self.display.mention(format!("{} opens the menu", self.controls.hotkeys.spelling(Hotkey::Menu)));
        }
    }

    pub(super) fn toggle_menu(&mut self) {
        if self.menu.take().is_none() {
            self.release_held_input();
            self.capture_mouse(false);
            self.open_page(Page::Main);
        }
    }

    fn open_page(&mut self, page: Page) {
        self.menu = Some(Menu { page, ..Menu::default() });
        self.show_slot();
    }

    fn show_slot(&mut self) {
        let path = self.slot_file();
        if let Some(menu) = self.menu.as_mut().filter(|menu| menu.page == Page::Main) {
            menu.picture = states::picture_of(&path).map(Arc::new);
        }
    }

    fn rows(&self, page: Page) -> Vec<Row> {
        let programs = self.launcher.setup.candidates.len();
        match page {
            Page::Programs => (0..programs).map(Row::Program).chain([Row::Prompt]).collect(),
            Page::Controls => [Row::KeysAsJoystick, Row::Setting(PAD_ROLE)]
                .into_iter()
                .chain((0..BUTTONS.len()).map(Row::Button))
                .collect(),
            Page::Main => {
                let rows = [
                    Row::Resume,
                    Row::Slot,
                    Row::Hotkey(Hotkey::SaveState, "Save state"),
                    Row::Hotkey(Hotkey::LoadState, "Load state"),
                    Row::Hotkey(Hotkey::Undo, "Undo save or load"),
                    Row::Disc,
                ];
                let drives = self.probe.machine.removable_drives().into_iter().map(|(id, name)| Row::Eject(id, name));
                let later = [
                    Row::Speed,
                    Row::FastForward,
                    Row::Setting(VOLUME),
                    Row::Setting(PICTURE),
                    Row::Hotkey(Hotkey::FullScreen, "Full screen"),
                    Row::Setting(SENSITIVITY),
                    Row::Page(Page::Controls, "Controls..."),
                    Row::Page(Page::Programs, "Restart with another program..."),
                    Row::Quit,
                ];
                let applies = |row: &Row| match row {
                    Row::Disc => self.launcher.images.describe_swaps(&self.probe.machine).is_some(),
                    Row::Page(Page::Programs, _) => programs > 0,
                    _ => true,
                };
                rows.into_iter().chain(drives).chain(later).filter(applies).collect()
            }
        }
    }

    fn text_of(&self, row: Row, awaits_key: bool) -> String {
        let on_or_off = |is_on| if is_on { "on" } else { "off" }.to_owned();
        let (label, value) = match row {
            Row::Resume => return "Resume".into(),
            Row::Hotkey(_, label) | Row::Page(_, label) => return label.into(),
            Row::Program(index) => return self.launcher.setup.candidates[index].name(),
            Row::Prompt => return "A DOS prompt".into(),
            Row::Quit => return "Quit".into(),
            Row::Slot => ("Slot", self.slot_name()),
            Row::Disc => ("Disc", self.launcher.images.describe_swaps(&self.probe.machine).unwrap_or_default()),
            Row::Eject(id, name) if self.probe.machine.disks()[id].is_loaded() => (name, "inserted".into()),
            Row::Eject(_, name) => (name, "ejected".into()),
            Row::Speed => ("Speed", self.speed_name()),
            Row::FastForward => ("Fast-forward", on_or_off(self.pacer.rate() > 1)),
            Row::Setting(setting) => (setting.label, setting.value(self.setting(setting))),
            Row::KeysAsJoystick => ("Arrows as joystick", on_or_off(self.controls.keys_are_joystick)),
            Row::Button(button) if awaits_key => (BUTTONS[button], "press a key".into()),
            Row::Button(button) => (BUTTONS[button], self.key_of_button(button)),
        };
        format!("{label:20}< {value} >")
    }

    pub(super) fn menu_view(&self) -> Option<MenuView> {
        let menu = self.menu.as_ref()?;
        let text = |(index, row)| self.text_of(row, menu.awaits_key && index == menu.selected);
        let title = match menu.page {
            Page::Main => self.launcher.name(),
            Page::Controls => "Controls".into(),
            Page::Programs => format!("What is to start in {}?", self.launcher.name()),
        };
        let rows = self.rows(menu.page).into_iter().enumerate().map(text).collect();
        Some(MenuView { title, rows, selected: menu.selected, picture: menu.picture.clone() })
    }

    pub(super) fn press_in_menu(&mut self, key: Key) -> Result<(), Ending> {
        let rows = self.rows(self.menu.as_ref().map_or(Page::Main, |menu| menu.page));
        let (Some(menu), name) = (&mut self.menu, keyboard::name_of(key).unwrap_or_default()) else { return Ok(()) };
        let row = rows[menu.selected.min(rows.len() - 1)];
        let last = rows.len() - 1;
        match (&*name, row) {
            (_, Row::Button(button)) if std::mem::take(&mut menu.awaits_key) => {
                self.remember(&pad::preference(button), name)
            }
            ("up" | "kp8", _) => menu.selected = menu.selected.checked_sub(1).unwrap_or(last),
            ("down" | "kp2", _) => menu.selected = (menu.selected + 1) % rows.len(),
            ("home" | "pageup", _) => menu.selected = 0,
            ("end" | "pagedown", _) => menu.selected = last,
            ("esc", _) if menu.page == Page::Main || self.launcher.is_undecided => self.menu = None,
            ("esc", _) => self.open_page(Page::Main),
            ("left" | "kp4", _) => self.adjust(row, -1)?,
            ("right" | "kp6", _) => self.adjust(row, 1)?,
            ("enter" | "kpenter" | "space", _) => self.choose(row)?,
            _ => {}
        }
        Ok(())
    }

    fn remember(&mut self, name: &str, value: impl ToString) {
        if let Err(failure) = self.preferences.set(name, value) {
            self.display.show_outcome(Ok(failure));
        }
    }

    /// Steps a row's value.
    fn adjust(&mut self, row: Row, step: i32) -> Result<(), Ending> {
        match row {
            Row::Slot => {
                self.step_slot(step);
                self.show_slot();
            }
            Row::Disc => self.swap_disks(step as isize),
            Row::Eject(id, _) => {
                let machine = &mut self.probe.machine;
                if !machine.eject_disk(id) {
                    machine.swap_disk(id, machine.disks()[id].number);
                }
            }
            // After the fastest comes auto.
            Row::Speed if step > 0 && self.speed_name() == "max" => self.change_speed(Hotkey::AutoSpeed),
            Row::Speed => self.change_speed(if step < 0 { Hotkey::Slower } else { Hotkey::Faster }),
            Row::FastForward => self.handle_hotkey(Hotkey::FastForward)?,
            Row::KeysAsJoystick => self.toggle_joystick_keys(),
            Row::Setting(setting) => {
                let step = if matches!(setting.kind, Kind::Percent(..)) { 10 * step } else { step };
                self.remember(setting.name, setting.limited(self.setting(setting) + step));
            }
            _ => {}
        }
        Ok(())
    }

    fn choose(&mut self, row: Row) -> Result<(), Ending> {
        match row {
            Row::Resume => self.menu = None,
            Row::Hotkey(hotkey, _) => {
                self.handle_hotkey(hotkey)?;
                self.menu.take_if(|_| hotkey == Hotkey::LoadState);
                self.show_slot();
            }
            Row::Page(page, _) => self.open_page(page),
            Row::Button(_) => {
                if let Some(menu) = &mut self.menu {
                    menu.awaits_key = true;
                }
            }
            Row::Program(index) => {
                let candidate = self.launcher.setup.candidates[index].clone();
                // Somebody who has run the set-up program wants the game the next time.
                if !candidate.is_helper {
                    self.remember(PROGRAM, candidate.name());
                }
                self.start_with(Choice::Program(candidate.name()));
            }
            Row::Prompt => self.start_with(Choice::Prompt),
            Row::Quit => return Err(Ending::Stopped),
            _ => return self.adjust(row, 1),
        }
        Ok(())
    }

    fn start_with(&mut self, choice: Choice) {
        self.launcher.choice = Some(choice);
        self.restart();
        self.show_menu_hint();
    }
}
