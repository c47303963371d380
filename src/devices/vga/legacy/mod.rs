//! The cards before the VGA, all built round a 6845: the CGA, the Hercules and the Tandy 1000's. This file is their
//! ports, and when they take over.
//!
//! While one is active its registers are translated into the VGA's, so the beam, the scan and the text screen serve it
//! too. Its memory is plain RAM. A VGA imitates a CGA or a Hercules card from when a program drives that card's ports
//! in earnest, until it sets a mode or goes back to the VGA's own ports.

mod composite;
mod picture;
mod tandy;

use jitdos_jit::Memory;

use self::tandy::Tandy;
use super::Vga;
use super::planes::COLOUR_WINDOW;
use super::registers::{Registers, Shift, attr, crtc, seq};
use crate::clock::Time;
use crate::devices::cards::VideoCard;

// Counted from 3D0h, or from 3B0h on a Hercules card. The 6845's two ports repeat up to the first of these.
const MODE_PORT: u16 = 0x8;
const COLOUR_PORT: u16 = 0x9;
const STATUS_PORT: u16 = 0xA;
const TANDY_DATA_PORT: u16 = 0xE;
/// A Tandy's pages, or a Hercules card's configuration.
const LAST_PORT: u16 = 0xF;
const COLOUR_PORTS: u16 = 0x3D0;
const MONOCHROME_PORTS: u16 = 0x3B0;

// In the mode register.
const FAST_CLOCK: u8 = 0x01;
const GRAPHICS: u8 = 0x02;
const NO_COLOUR_BURST: u8 = 0x04;
const ENABLED: u8 = 0x08;
const FINE_DOTS: u8 = 0x10;
const BLINK: u8 = 0x20;
/// In a Hercules card's configuration.
const ALLOWS_GRAPHICS: u8 = 0x01;

// The 6845's registers. From the cursor's on, they are the VGA's too, and are kept there.
const HORIZONTAL_TOTAL: usize = 0;
const COLUMNS: usize = 1;
const VERTICAL_TOTAL: usize = 4;
const VERTICAL_ADJUST: usize = 5;
const ROWS: usize = 6;
const VERTICAL_SYNC: usize = 7;
const LAST_ROW_LINE: usize = 9;
const TIMING_REGISTERS: usize = 10;
const SHARED_REGISTERS: std::ops::Range<usize> = TIMING_REGISTERS..0x10;
/// More would not fit in a frame.
const MAX_COLUMNS: u8 = 128;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Adapter {
    Cga,
    Hercules,
    Tandy,
}

jitdos_jit::choice! { Adapter { Cga, Hercules, Tandy } }

#[derive(Default)]
pub(super) struct Legacy {
    card: VideoCard,
    active: Option<Adapter>,
    /// The VGA's own registers, while it imitates.
    set_aside: Option<Registers>,
    index: u8,
    timing: [u8; TIMING_REGISTERS],
    mode: u8,
    colour: u8,
    configuration: u8,
    /// Whether the program has written these since the last mode set.
    wrote_mode: bool,
    wrote_rows: bool,
    tandy: Tandy,
}

jitdos_jit::record! {
    Legacy { card, active, set_aside, index, timing, mode, colour, configuration, wrote_mode, wrote_rows, tandy }
}

impl Legacy {
    pub(super) fn new(card: VideoCard) -> Self {
        Self { card, ..Self::default() }
    }

    #[inline]
    pub(super) fn is_active(&self) -> bool {
        self.active.is_some()
    }

    /// The dot clock of the card that is active.
    pub(super) fn kilohertz(&self) -> Option<u64> {
        self.active.map(|adapter| if adapter == Adapter::Hercules { 16_257 } else { 14_318 })
    }

    /// Ends any imitation, for a mode set.
    pub(super) fn reset(&mut self) {
        self.active = None;
        self.set_aside = None;
        self.wrote_mode = false;
        self.wrote_rows = false;
    }

    fn is_hercules(&self) -> bool {
        self.active == Some(Adapter::Hercules)
    }

    fn is_graphics(&self) -> bool {
        self.mode & GRAPHICS != 0 && (!self.is_hercules() || self.configuration & ALLOWS_GRAPHICS != 0)
    }

    /// Whether a character clock lasts 16 dots, and not 8 or 9.
    fn has_slow_clock(&self) -> bool {
        if self.is_hercules() { self.is_graphics() } else { self.mode & FAST_CLOCK == 0 }
    }

    fn columns(&self) -> u8 {
        self.timing[COLUMNS].clamp(1, MAX_COLUMNS)
    }

    /// Gives the VGA's registers the same timing and the same kind of picture.
    pub(super) fn translate(&self, registers: &mut Registers) {
        let flag = |bits: u8, is_set: bool| bits * u8::from(is_set);
        let has_nine_dots = self.is_hercules() && !self.is_graphics();
        registers.sequencer[seq::CLOCKING_MODE] = flag(seq::EIGHT_DOTS, !has_nine_dots)
            | flag(seq::HALF_CLOCK, self.has_slow_clock())
            | flag(seq::SCREEN_OFF, self.mode & ENABLED == 0);
        registers.attribute[attr::MODE_CONTROL] =
            attr::LINE_GRAPHICS | flag(attr::GRAPHICS, self.is_graphics()) | flag(attr::BLINK, self.mode & BLINK != 0);
        registers.attribute[attr::PANNING] = attr::NO_PANNING;

        let last_line = self.timing[LAST_ROW_LINE] & crtc::ROW_SCAN;
        let crtc = &mut registers.crtc;
        crtc[..TIMING_REGISTERS].fill(0);
        crtc[crtc::HORIZONTAL_TOTAL] = self.timing[HORIZONTAL_TOTAL].saturating_sub(4);
        crtc[crtc::HORIZONTAL_DISPLAY_END] = self.columns() - 1;
        crtc[crtc::MAXIMUM_SCAN_LINE] = last_line;
        crtc[crtc::OFFSET] = self.columns().div_ceil(2);
        crtc[crtc::UNDERLINE_LOCATION] = if self.is_hercules() { 12 } else { crtc::ROW_SCAN };
        crtc[crtc::MODE_CONTROL] = 0;
        let lines = |rows: u8| u16::from(rows) * (u16::from(last_line) + 1);
        let [last_row, shown, sync] = [VERTICAL_TOTAL, ROWS, VERTICAL_SYNC].map(|index| self.timing[index] & 0x7F);
        let total = lines(last_row + 1) + u16::from(self.timing[VERTICAL_ADJUST] & crtc::ROW_SCAN);
        for (field, line) in [
            (crtc::TOTAL_LINES, total.saturating_sub(2)),
            (crtc::LAST_SHOWN_LINE, lines(shown).saturating_sub(1)),
            (crtc::BLANK_LINE, lines(shown)),
            (crtc::RETRACE_LINE, lines(sync)),
            (crtc::SPLIT_LINE, crtc::NO_SPLIT),
        ] {
            field.set(crtc, line.min(crtc::NO_SPLIT));
        }
        // The 6845's retrace always lasts sixteen lines.
        crtc[crtc::VERTICAL_RETRACE_END] = lines(sync) as u8 & 0x0F;
    }
}

impl Vga {
    pub(crate) fn card(&self) -> VideoCard {
        self.legacy.card
    }

    pub(crate) fn is_hercules(&self) -> bool {
        self.legacy.is_hercules()
    }

    /// Follows a mode set with what the BIOS of an older card would send to the 6845, and the mode and colour ports.
    pub(crate) fn set_legacy_mode(&mut self, timing: &[u8], [mode, colour]: [u8; 2], now: Time) {
        let legacy = &mut self.legacy;
        legacy.timing.copy_from_slice(&timing[..TIMING_REGISTERS]);
        legacy.mode = mode;
        legacy.colour = colour;
        legacy.active = match legacy.card {
            VideoCard::Vga => return,
            VideoCard::Cga | VideoCard::Composite => Some(Adapter::Cga),
            VideoCard::Hercules => Some(Adapter::Hercules),
            VideoCard::Tandy => Some(Adapter::Tandy),
        };
        legacy.translate(&mut self.registers);
        self.restart_beam(now);
    }

    /// Notes what the BIOS has chosen for the CGA's colour port.
    pub(crate) fn set_cga_colour(&mut self, colour: u8) {
        self.legacy.colour = colour;
    }

    /// Makes a VGA itself again, if it is imitating another card.
    pub(crate) fn stop_imitating(&mut self, now: Time) {
        if let Some(mut registers) = self.legacy.set_aside.take() {
            registers.crtc[SHARED_REGISTERS].copy_from_slice(&self.registers.crtc[SHARED_REGISTERS]);
            self.registers = registers;
            self.legacy.reset();
            self.restart_beam(now);
        }
    }

    fn imitate(&mut self, adapter: Adapter, now: Time) {
        self.legacy.set_aside = Some(self.registers.clone());
        self.legacy.active = Some(adapter);
        self.legacy.translate(&mut self.registers);
        self.restart_beam(now);
    }

    /// The first port of the card that is active.
    fn legacy_ports(&self) -> u16 {
        if self.legacy.is_hercules() { MONOCHROME_PORTS } else { COLOUR_PORTS }
    }

    /// Reads a port while an older card is active.
    pub(super) fn read_legacy(&mut self, port: u16, now: Time, memory: &Memory) -> u8 {
        let index = usize::from(self.legacy.index);
        match port.wrapping_sub(self.legacy_ports()) {
            STATUS_PORT if self.legacy.is_hercules() => hercules_status(self.status(now, memory)),
            STATUS_PORT => 0xF4 | self.status(now, memory),
            // Only the cursor's place can be read back, which is how programs find a 6845.
            1 | 3 | 5 | 7 if matches!(index, 0x0E | 0x0F) => self.registers.crtc[index],
            1 | 3 | 5 | 7 => 0,
            _ if self.legacy.set_aside.is_some() => self.read_register(port),
            _ => super::FLOATING_BUS,
        }
    }

    /// Writes a port while an older card is active.
    pub(super) fn write_legacy(&mut self, port: u16, value: u8, now: Time, memory: &mut Memory) {
        let is_imitation = self.legacy.set_aside.is_some();
        if port & !0x0F != self.legacy_ports() {
            if is_imitation && port & !0x0F == super::ATTRIBUTE_WRITE {
                self.stop_imitating(now);
                self.output(port, value, now, memory);
            }
            return;
        }
        self.before_recolouring(now, memory);
        self.catch_up(now, memory);
        let is_tandy = self.legacy.active == Some(Adapter::Tandy);
        let index = usize::from(self.legacy.index);
        match port & 0x0F {
            1 | 3 | 5 | 7 if SHARED_REGISTERS.contains(&index) => self.registers.crtc[index] = value,
            STATUS_PORT if is_tandy => self.legacy.tandy.index = value,
            TANDY_DATA_PORT if is_tandy => self.legacy.tandy.write(value),
            LAST_PORT if is_tandy => self.set_tandy_pages(value, memory),
            _ => self.note_legacy_write(port, value),
        }
        self.legacy.translate(&mut self.registers);
        if is_imitation && self.legacy.is_hercules() && !self.legacy.is_graphics() {
            self.stop_imitating(now);
        }
    }

    fn note_legacy_write(&mut self, port: u16, value: u8) {
        let legacy = &mut self.legacy;
        match port & 0x0F {
            0 | 2 | 4 | 6 => legacy.index = value & 0x1F,
            1 | 3 | 5 | 7 => super::set(&mut legacy.timing, legacy.index, value),
            MODE_PORT => legacy.mode = value,
            COLOUR_PORT => legacy.colour = value,
            LAST_PORT if port & !0x0F == MONOCHROME_PORTS => legacy.configuration = value,
            _ => {}
        }
    }

    /// Makes a VGA pass the tests by which a system finds its video card.
    ///
    /// There is then nothing where it has no memory in its present mode, until a program asks for a Hercules card's:
    /// OS/2 would take it for a CGA. And it has an EGA's switches, without which an early Xenix finds no console.
    pub(crate) fn prepare_for_system(&mut self, memory: &mut Memory) {
        self.has_switches = self.legacy.card == VideoCard::Vga;
        self.planes.hide_others(self.has_switches, memory);
    }

    /// Hears of a write to a port at 3Bxh or 3Dxh of the VGA, and says whether that has made it imitate another card.
    pub(super) fn watch_for_legacy(&mut self, port: u16, value: u8, now: Time, memory: &mut Memory) -> bool {
        let changes_colour = port == COLOUR_PORTS + COLOUR_PORT && (value ^ self.legacy.colour) & 0x3F != 0;
        self.note_legacy_write(port, value);
        if self.legacy.configuration & ALLOWS_GRAPHICS != 0 {
            self.planes.hide_others(false, memory);
        }
        if self.extended.is_some() || self.planes.device_window().is_some() {
            return false;
        }
        let legacy = &mut self.legacy;
        let adapter = if port == MONOCHROME_PORTS + MODE_PORT {
            let shows_graphics = value & (GRAPHICS | ENABLED) == GRAPHICS | ENABLED;
            (shows_graphics && legacy.configuration & ALLOWS_GRAPHICS != 0).then_some(Adapter::Hercules)
        } else if port & !0x0F == COLOUR_PORTS && self.planes.window() == COLOUR_WINDOW {
            // A program that knows the VGA lifts the protection before it sets the rows.
            let is_protected = self.registers.crtc[crtc::VERTICAL_RETRACE_END] & crtc::PROTECT != 0;
            legacy.wrote_mode |= port == COLOUR_PORTS + MODE_PORT;
            legacy.wrote_rows |= port == super::CRTC_DATA && usize::from(legacy.index) == ROWS && is_protected;
            let shift = self.registers.shift();
            let shows_other_mode = legacy.wrote_mode && legacy.mode & ENABLED != 0 && !legacy.agrees_with(shift);
            (shows_other_mode || changes_colour && shift != Shift::Text).then_some(Adapter::Cga)
        } else {
            None
        };
        adapter.inspect(|&adapter| self.imitate(adapter, now)).is_some()
    }
}

impl Legacy {
    /// Whether the VGA already shows what the CGA's registers ask for.
    fn agrees_with(&self, shift: Shift) -> bool {
        let wanted = match self.mode & (GRAPHICS | FINE_DOTS) {
            0 | FINE_DOTS => Shift::Text,
            GRAPHICS => Shift::Interleaved,
            _ => Shift::Planar,
        };
        wanted == shift && !self.wrote_rows && !self.asks_for_artifacts()
    }
}

/// The Hercules card's status: horizontal sync in bit 0, a lit dot in bit 3, and in bit 7 no vertical sync.
fn hercules_status(status: u8) -> u8 {
    use super::beam::{NOT_DISPLAYING, VERTICAL_RETRACE};
    match (status & VERTICAL_RETRACE != 0, status & NOT_DISPLAYING != 0) {
        (true, _) => 0x01,
        (false, true) => 0x81,
        (false, false) => 0x88,
    }
}
