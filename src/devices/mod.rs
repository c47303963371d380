//! The PC's chips, and the ports that reach them.
//!
//! No device sees the CPU. Each gives its next deadline and catches up when it is accessed, and what it does never
//! depends on how often it is asked.

pub(crate) mod apic;
pub(crate) mod cards;
pub(crate) mod cmos;
pub(crate) mod disk;
mod dma;
mod fdc;
mod fw_cfg;
mod ide;
mod interrupts;
pub(crate) mod joystick;
pub(crate) mod key;
mod keyboard;
pub(crate) mod pci;
mod pic;
mod pit;
mod ports;
pub(crate) mod power;
mod printer;
pub(crate) mod ps2_mouse;
pub(crate) mod rtc;
pub(crate) mod sound;
pub(crate) mod uart;
pub(crate) mod vga;

use jiff::civil::DateTime;
use jitdos_jit::{Memory, Model};

use self::apic::Apic;
use self::cards::Cards;
use self::disk::Disks;
use self::dma::Dma;
use self::fdc::Fdc;
use self::fw_cfg::FwCfg;
use self::joystick::{GAME_PORT, GamePort};
use self::keyboard::Keyboard;
use self::pci::Pci;
use self::pic::Pic;
use self::pit::Pit;
use self::ports::PostCodes;
use self::power::{Power, Request};
use self::printer::Printer;
use self::rtc::Rtc;
use self::sound::{Audio, Card, Sound, SoundFontSource};
use self::uart::Uart;
use self::vga::Vga;
use crate::clock::{MAX_BACKLOG, MICROSECOND, NEVER, Pace, Time};
use crate::host::CodePage;
use crate::notices::Notices;

pub(crate) const TIMER_IRQ: u8 = 0;
pub(crate) const KEYBOARD_IRQ: u8 = 1;
const SERIAL_IRQ: u8 = 4;
pub(crate) const FLOPPY_IRQ: u8 = 6;
pub(crate) const CLOCK_IRQ: u8 = 8;
pub(crate) const MOUSE_IRQ: u8 = 12;
pub(crate) const FPU_IRQ: u8 = 13;
/// A write clears the latch that holds the x87's error on its IRQ.
const FPU_LATCH: u16 = 0xF0;
pub(crate) const IDE_IRQS: [u8; 2] = [14, 15];

pub(crate) const KEYBOARD_DATA: u16 = 0x60;
pub(crate) const BLASTER_COMMAND: u16 = 0x22C;
const SPEAKER: u16 = 0x61;
const KEYBOARD_STATUS: u16 = 0x64;
/// What a port with nothing behind it reads as.
const FLOATING_BUS: u8 = 0xFF;
/// How long the ISA bus holds the CPU for a read of most ports. Programs wait, and time out, by counting those.
pub(crate) const PORT_TIME: Time = MICROSECOND;
/// Its writes serve only to pass that time.
const DELAY_PORT: u16 = 0x80;
/// A Tandy has its sound chip where an AT has the address of the DMA channel that is never used.
const TANDY_SOUND: u16 = 0xC0;
/// How long the ISA bus holds the CPU for a read of the OPL's status. Drivers count on it to time their delays.
const OPL_READ_TIME: Time = 3 * MICROSECOND / 2;

pub(crate) struct Devices {
    cards: Cards,
    pub(crate) vga: Vga,
    pub(crate) pic: Pic,
    /// Only a booted PC has these two, and the APICs only from the Pentium on.
    pub(crate) apic: Option<Box<Apic>>,
    fw_cfg: Option<FwCfg>,
    pub(crate) keyboard: Keyboard,
    pub(crate) game_port: GamePort,
    pub(crate) rtc: Rtc,
    pit: Pit,
    dma: Dma,
    audio: Audio,
    pub(crate) disks: Disks,
    pub(crate) fdc: Fdc,
    ide: [ide::Channel; 2],
    /// COM1, which a DOS program has only if it is connected.
    pub(crate) uart: Option<Uart>,
    pub(crate) printer: Printer,
    pub(crate) pci: Pci,
    power: Power,
    /// The first deadline of the disk controllers, the serial port and the APIC, which most programs should not pay for.
    chips_deadline: Time,
    pub(crate) request: Option<Request>,
    pub(crate) post_codes: Option<PostCodes>,
    /// Time that the CPU has yet to spend waiting for the last port that it read.
    pub(crate) stall: Time,
}

jitdos_jit::record! {
    Devices {
        cards = Cards::default(),
        vga, pic, keyboard, game_port, rtc, pit, dma, audio, fdc, ide, uart, pci, power, request, post_codes, stall,
        printer = Printer::default(), apic = None, fw_cfg = None
    }
    except { disks: Disks::default(), chips_deadline: NEVER }
    check |it, _| it.stall <= MAX_BACKLOG,
    finish |it, _| it.note_chips_deadline()
}

impl Devices {
    pub(crate) fn new(
        start: DateTime,
        cards: Cards,
        code_page: CodePage,
        at_arrows: bool,
        sound: bool,
        soundfont: Option<SoundFontSource>,
    ) -> Self {
        Self {
            cards,
            vga: Vga::new(cards.video, code_page),
            pic: Pic::new(),
            apic: None,
            fw_cfg: None,
            keyboard: Keyboard::new(at_arrows),
            game_port: GamePort::default(),
            rtc: Rtc::new(start),
            pit: Pit::new(),
            dma: Dma::new(),
            audio: Audio::new(cards, sound, soundfont),
            disks: Disks::default(),
            fdc: Fdc::new(),
            ide: [0, 1].map(|channel| ide::Channel::new(channel, &[None, None])),
            uart: None,
            printer: Printer::default(),
            pci: Pci::new(),
            power: Power::default(),
            chips_deadline: NEVER,
            request: None,
            post_codes: None,
            stall: 0,
        }
    }

    /// Puts the disks in the drives of devices that have been loaded, and says whether they fit.
    pub(crate) fn take_disks(&mut self, disks: Disks) -> bool {
        self.disks = disks;
        (0..2).all(|channel| self.ide[channel].fits(self.disks.on_channel(channel)))
    }

    /// Takes over the ties to the host from the devices that a loaded state replaces.
    pub(crate) fn succeed(&mut self, old: Self) {
        self.audio.succeed(old.audio);
        self.printer.paper = old.printer.paper;
        if let Some((uart, old)) = self.uart.as_mut().zip(old.uart) {
            uart.outgoing = old.outgoing;
        }
    }

    /// Makes the controllers and the CMOS agree with the disks that are in the drives.
    pub(crate) fn set_up(&mut self, has_fpu: bool, memory: &Memory) {
        self.ide = [0, 1].map(|channel| ide::Channel::new(channel, self.disks.on_channel(channel)));
        cmos::fill(&mut self.rtc.ram, memory.size(), has_fpu, self.cards.video, &self.disks);
    }

    /// Adds the chips that only a system looks for, and that a DOS program is not to find.
    pub(crate) fn add_system_chips(&mut self, model: Model) {
        self.uart.get_or_insert_with(Uart::new);
        self.fw_cfg = Some(FwCfg::default());
        self.apic = (model >= Model::I586).then(|| Box::new(Apic::new()));
    }

    /// Puts the motherboard's chips back as the BIOS leaves them.
    pub(crate) fn reset(&mut self, now: Time, memory: &mut Memory) {
        for (port, value) in [(SPEAKER, 0), (0x43, 0x36), (0x40, 0), (0x40, 0)] {
            self.output(port, value, now, memory);
        }
        self.pic = Pic::new();
        self.dma = Dma::new();
        self.fdc = Fdc::new();
        self.pci = Pci::new();
        self.power = Power::default();
        if let Some(apic) = &mut self.apic {
            **apic = Apic::new();
        }
        self.disks.unlock();
        self.keyboard.reset();
        self.rtc.reset(now);
        if let Some(uart) = &mut self.uart {
            uart.reset();
        }
    }

    /// When a device next does something unasked.
    #[inline]
    pub(crate) fn deadline(&self) -> Time {
        let board = self.pit.deadline().min(self.keyboard.deadline()).min(self.rtc.deadline());
        let cards = self.audio.deadline().min(self.vga.deadline());
        board.min(self.chips_deadline).min(cards)
    }

    /// Does what has fallen due by `now`.
    pub(crate) fn advance(&mut self, now: Time, memory: &mut Memory) {
        self.vga.advance(now, memory);
        self.audio.advance(now, &mut self.dma, &mut self.pic, memory);
        let [keyboard, mouse] = self.keyboard.advance(now);
        let lines = [
            (TIMER_IRQ, self.pit.advance(now)),
            (KEYBOARD_IRQ, keyboard),
            (MOUSE_IRQ, mouse),
            (FLOPPY_IRQ, self.fdc.advance(now, &mut self.disks, &mut self.dma, memory)),
            (CLOCK_IRQ, self.rtc.advance(now)),
        ];
        for (irq, _) in lines.into_iter().filter(|&(_, rose)| rose) {
            self.pic.raise(irq);
        }
        self.advance_apic(now);
        self.follow_lines(now);
    }

    /// Reads a port that is not the VGA's.
    #[inline]
    pub(crate) fn input(&mut self, port: u16, now: Time, memory: &Memory) -> u8 {
        match port {
            0x00..=0x0F | 0x80..=0x8F | 0xC0..=0xDF => {
                self.stall += PORT_TIME;
                self.dma.input(port)
            }
            0x20 | 0x21 | 0xA0 | 0xA1 => self.pic.input(port),
            0x40..=0x43 => {
                // A count is read at the end of the access, so even the first one in IRQ 0's handler has moved on.
                self.stall += PORT_TIME;
                self.pit.input(port, now + PORT_TIME)
            }
            KEYBOARD_DATA => self.keyboard.read_data(now, self.pic.is_in_service(KEYBOARD_IRQ)),
            SPEAKER => {
                self.stall += PORT_TIME;
                self.audio.speaker.read_port(self.pit.speaker_channel(), now)
            }
            KEYBOARD_STATUS => self.keyboard.read_status(),
            0x70 | 0x71 => self.rtc.input(port, now),
            GAME_PORT => {
                self.stall += if self.game_port.is_steady() { 0 } else { joystick::READ_TIME };
                self.game_port.read(now)
            }
            _ if let Some(chip) = self.chip_at(port) => self.read_chip(chip, port, now, memory),
            _ => Card::at(port, self.cards).map_or(FLOATING_BUS, |card| {
                self.stall += if matches!(card, Card::Opl) { OPL_READ_TIME } else { PORT_TIME };
                self.audio.input(card, port, now, &mut self.pic)
            }),
        }
    }

    /// Writes a port that is not the VGA's.
    pub(crate) fn output(&mut self, port: u16, value: u8, now: Time, memory: &mut Memory) {
        if let Some(codes) = &mut self.post_codes {
            codes.note(port, value);
        }
        match port {
            0x00..=0x0F | 0x80..=0x8F | 0xC0..=0xDF => {
                self.dma.output(port, value);
                match port {
                    DELAY_PORT => self.stall += PORT_TIME,
                    TANDY_SOUND => self.audio.output(Card::Psg, port, value, now, &mut self.pic, memory),
                    _ => {}
                }
            }
            0x20 | 0x21 | 0xA0 | 0xA1 => {
                self.pic.output(port, value);
                self.audio.notice_masks(&mut self.pic);
            }
            0x40..=0x43 if Pit::is_latch_command(port, value) => {
                self.stall += PORT_TIME;
                self.pit.output(port, value, now + PORT_TIME);
            }
            0x40..=0x43 => {
                if self.audio.drive_speaker(&mut self.pit, now, |pit| pit.output(port, value, now)) {
                    self.pic.raise(TIMER_IRQ);
                }
            }
            KEYBOARD_DATA => self.request = self.request.or(self.keyboard.write_data(value, now, memory)),
            SPEAKER => self.audio.write_speaker_port(value, &mut self.pit, now),
            KEYBOARD_STATUS => self.request = self.request.or(self.keyboard.write_command(value, now, memory)),
            0x70 | 0x71 => self.rtc.output(port, value, now),
            FPU_LATCH => self.pic.lower(FPU_IRQ),
            GAME_PORT => self.game_port.write(now),
            _ if let Some(chip) = self.chip_at(port) => self.write_chip(chip, port, value, now, memory),
            _ => {
                self.printer.output(port, value);
                if let Some(card) = Card::at(port, self.cards) {
                    self.audio.output(card, port, value, now, &mut self.pic, memory);
                }
            }
        }
    }

    /// To be called after a write to [`BLASTER_COMMAND`], with the pace of the CPU.
    ///
    /// A driver tests the card by playing a few samples, and gives up on the interrupt after a few thousand turns of a
    /// loop. So a fast CPU is held until the samples have nearly been played.
    pub(crate) fn wait_for_blaster_test(&mut self, now: Time, pace: Pace) {
        const CYCLES_LEFT: u64 = 1000;
        if let Some(duration) = self.audio.blaster_test_duration(now) {
            self.stall += duration.saturating_sub(pace.span(CYCLES_LEFT));
        }
    }

    /// Whether reading `port` now changes nothing, and gives the same until the next deadline.
    #[inline]
    pub(crate) fn is_steady(&self, port: u16) -> bool {
        match port {
            KEYBOARD_DATA => !self.keyboard.is_full(),
            0x21 | 0xA1 | KEYBOARD_STATUS => true,
            GAME_PORT => self.game_port.is_steady(),
            _ => self.is_chip_steady(port),
        }
    }

    /// Passes on what has gone wrong while sound was made.
    pub(crate) fn report(&mut self, notices: &mut Notices) {
        self.audio.report(notices);
    }

    /// Sounds the bell.
    pub(crate) fn beep(&mut self, now: Time) {
        self.audio.beep(now);
    }

    /// The sound up to `now` that has not been taken yet, unless it is all silence.
    ///
    /// If this is the end of the run, it includes the rest of a bell that is still ringing.
    pub(crate) fn take_sound(&mut self, now: Time, is_end: bool) -> Option<Sound> {
        let now = if is_end { now.max(self.audio.speaker.beep_ends) } else { now };
        for disk in self.disks.cds() {
            self.audio.add_line_input(now, |frames, add| disk.sound(frames, add));
        }
        self.audio.take(&mut self.pit, now)
    }
}
