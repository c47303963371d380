//! The functions of INT 33h that came with versions 6 to 8 of Microsoft's driver.
//!
//! The host moves the pointer, so the settings for acceleration and the like are kept for programs to read back.

use jitdos_jit::{Memory, SegOff};

use super::functions::{INSTALLED, answer};
use super::{Mouse, rom};
use crate::bios::video::{self, Buffer};
use crate::service::Call;

const VERSION: [u8; 2] = [8, 5];
const PS2_MOUSE: u8 = 4;
const FAILED: u16 = 0xFFFF;
const BAD_PARAMETER: u16 = 0xFFFE;
/// A bit for each of the functions from 25h to 34h, which are all here.
const ALL_ADVANCED_FUNCTIONS: u16 = 0xFFFF;

const VERSION_BYTES: SegOff = rom::at(0x2040);
const NOTICE: SegOff = rom::at(0x2050);
const INI_FILE: SegOff = rom::at(0x2080);
const PROFILES: SegOff = rom::at(0x2100);
/// The acceleration profiles are a length each, then 32 thresholds each, then 32 factors each, and then their names.
const PROFILE_COUNT: u16 = 4;
const NAMES_OFFSET: u16 = PROFILE_COUNT * (1 + 32 + 32);
const NAMES: &[u8; 64] = b"Slow            Moderate        Fast            Unaccelerated   ";
/// In a parameter: ask and do not set, or go back to the default.
const NO_CHOICE: u16 = 0xFFFF;

const SWITCH_BYTES: u16 = 16;
/// The video modes that function 29h lists. Mode 0 would end the list.
const VIDEO_MODES: [u16; 14] = [1, 2, 3, 4, 5, 6, 7, 0x0D, 0x0E, 0x0F, 0x10, 0x11, 0x12, 0x13];

/// What programs can set and read back, and that a reset leaves alone.
pub(super) struct Preferences {
    pub(super) page: u16,
    pub(super) report_rate: u16,
    pub(super) language: u16,
    profile: u16,
    /// The profiles and their names. Programs see a copy in ROM.
    profiles: Vec<u8>,
    /// The place of function 29h in its list.
    listed_modes: usize,
}

jitdos_jit::record! {
    Preferences { page, report_rate, language, profile, profiles, listed_modes }
    check |it, _| (1..=PROFILE_COUNT).contains(&it.profile) && it.profiles.len() == default_profiles().len()
}

impl Default for Preferences {
    fn default() -> Self {
        Self { page: 0, report_rate: 3, language: 0, profile: 2, profiles: default_profiles(), listed_modes: 0 }
    }
}

/// Four profiles of one step each, with a factor of 1.
fn default_profiles() -> Vec<u8> {
    [&[1; 4][..], &[0x7F; 4 * 32], &[0x10; 4 * 32], NAMES].concat()
}

pub(super) fn install(memory: &mut Memory) {
    memory.load_rom(VERSION_BYTES.linear(), &VERSION);
    memory.load_rom(NOTICE.linear(), b"jitdos mouse driver\0");
    memory.load_rom(INI_FILE.linear(), b"C:\\MOUSE.INI\0");
    memory.load_rom(PROFILES.linear(), &default_profiles());
}

impl Mouse {
    pub(super) fn later_function(&mut self, call: &mut Call) {
        let bx = call.cpu.bx();
        let cx = call.cpu.cx();
        let dx = call.cpu.dx();
        let [across, down] = self.axes;
        match call.cpu.ax() {
            0x1C => self.preferences.report_rate = bx.min(4),
            0x1D => self.preferences.page = bx,
            0x1E => call.cpu.set_bx(self.preferences.page),
            0x22 => self.preferences.language = bx,
            0x23 => call.cpu.set_bx(self.preferences.language),
            0x24 => answer([u16::from_be_bytes(VERSION), u16::from(PS2_MOUSE) << 8, dx], call),
            0x25 => self.general_information(call),
            0x26 => answer([self.is_disabled.into(), across.last(), down.last()], call),
            0x27 => self.masks_and_mickeys(call),
            0x28 => set_video_mode(call),
            0x29 => self.list_video_modes(call),
            0x2A => {
                let [left, top] = self.settings.hot_spot;
                call.cpu.set_ax(self.settings.hidden.wrapping_neg());
                answer([left as u16, top as u16, PS2_MOUSE.into()], call);
            }
            0x2B => self.load_profiles(call),
            0x2C => self.describe_profile(PROFILES, call),
            0x2D => self.select_profile(call),
            0x2E => self.set_profile_names(call),
            0x2F => call.cpu.set_ax(INSTALLED),
            // It is no BallPoint.
            0x30 => call.cpu.set_ax(FAILED),
            0x31 => {
                call.cpu.set_ax(across.low as u16);
                answer([down.low as u16, across.high as u16, down.high as u16], call);
            }
            0x32 => {
                call.cpu.set_ax(ALL_ADVANCED_FUNCTIONS);
                answer([0; 3], call);
            }
            0x33 => self.switch_settings(cx, call),
            0x34 => {
                call.cpu.set_ax(0);
                call.cpu.set_es(INI_FILE.segment);
                call.cpu.set_dx(INI_FILE.offset);
            }
            0x4D => point_di_at(NOTICE, call),
            0x6D => point_di_at(VERSION_BYTES, call),
            // Programs ask by other numbers for other makers' drivers, and take no answer for a no.
            _ => {}
        }
    }

    /// The kind of cursor and the report rate, and that the driver is not busy.
    fn general_information(&self, call: &mut Call) {
        let cursor = if self.text_size.is_none() { 2 } else { u16::from(self.settings.has_hardware_cursor) };
        call.cpu.set_ax(cursor << 12 | self.preferences.report_rate << 8);
        answer([0; 3], call);
    }

    fn masks_and_mickeys(&mut self, call: &mut Call) {
        self.read_motion(call);
        call.cpu.set_ax(self.settings.text_masks[0]);
        call.cpu.set_bx(self.settings.text_masks[1]);
    }

    /// CX is 0 to get the first, and is 0 again after the last. None has a description.
    fn list_video_modes(&mut self, call: &mut Call) {
        let place = if call.cpu.cx() == 0 { 0 } else { self.preferences.listed_modes };
        self.preferences.listed_modes = place.saturating_add(1);
        call.cpu.set_cx(VIDEO_MODES.get(place).copied().unwrap_or(0));
        call.cpu.set_ds(0);
        call.cpu.set_dx(0);
    }

    fn publish_profiles(&self, memory: &mut Memory) {
        memory.load_rom(PROFILES.linear(), &self.preferences.profiles);
    }

    fn load_profiles(&mut self, call: &mut Call) {
        match call.cpu.bx() {
            NO_CHOICE => self.preferences.profiles = default_profiles(),
            profile @ 1..=PROFILE_COUNT => {
                self.preferences.profile = profile;
                call.memory.read(SegOff::new(call.cpu.es(), call.cpu.si()).linear(), &mut self.preferences.profiles);
            }
            _ => return call.cpu.set_ax(FAILED),
        }
        self.publish_profiles(call.memory);
        call.cpu.set_ax(0);
    }

    /// Gives the active profile in BX, and `data` at ES:SI.
    fn describe_profile(&self, data: SegOff, call: &mut Call) {
        call.cpu.set_ax(0);
        call.cpu.set_bx(self.preferences.profile);
        call.cpu.set_es(data.segment);
        call.cpu.set_si(data.offset);
    }

    fn select_profile(&mut self, call: &mut Call) {
        let choice = call.cpu.bx();
        let is_valid = (1..=PROFILE_COUNT).contains(&choice);
        if is_valid {
            self.preferences.profile = choice;
        }
        self.describe_profile(PROFILES.plus(NAMES_OFFSET + 16 * (self.preferences.profile - 1)), call);
        if !is_valid && choice != NO_CHOICE {
            call.cpu.set_ax(BAD_PARAMETER);
        }
    }

    /// Takes the names from ES:SI, or if BL says so, goes back to the default ones and puts those there.
    fn set_profile_names(&mut self, call: &mut Call) {
        let mut buffer = Buffer::new(call.cpu.es(), call.cpu.si());
        if call.cpu.bl() != 0 {
            { buffer }.put(NAMES, call.memory);
        }
        self.preferences.profiles[NAMES_OFFSET.into()..].copy_from_slice(&buffer.take::<64>(call.memory));
        self.publish_profiles(call.memory);
        call.cpu.set_ax(0);
    }

    /// Puts up to `room` bytes at ES:DX: the settings that MOUSE.INI has, and then the profiles.
    fn switch_settings(&self, room: u16, call: &mut Call) {
        let Preferences { language, profile, report_rate, .. } = self.preferences;
        let [across, down, doubling] = self.settings.sensitivity;
        let primary_button = 1;
        let secondary_button = 3;
        let switches = [PS2_MOUSE.into(), language, across, down, doubling, profile, report_rate];
        let mut bytes = switches.map(|switch| switch as u8).to_vec();
        bytes.extend([0, 0, 0, 0, 0, primary_button, secondary_button]);
        bytes.resize(SWITCH_BYTES.into(), 0);
        bytes.extend(&self.preferences.profiles);
        bytes.truncate(room.into());
        Buffer::new(call.cpu.es(), call.cpu.dx()).put(&bytes, call.memory);
        call.cpu.set_ax(0);
        call.cpu.set_cx(bytes.len() as u16);
    }
}

/// CX is the mode, or 0 to change nothing, and comes back as 0 if all is well.
fn set_video_mode(call: &mut Call) {
    let mode = call.cpu.cx();
    if VIDEO_MODES.contains(&mode) && video::set_mode(mode as u8, call) {
        call.need_screen();
        call.cpu.set_cx(0);
    }
}

fn point_di_at(place: SegOff, call: &mut Call) {
    call.cpu.set_es(place.segment);
    call.cpu.set_di(place.offset);
}
