//! The AT's two 8259A interrupt controllers, the second cascaded into IRQ 2 of the first.
//!
//! Requests are edges: one stays until it is acknowledged, whatever its line does meanwhile.

const CASCADE: u8 = 2;
/// The level that a controller answers with when its request has gone away.
const SPURIOUS: u8 = 7;

const ICW1: u8 = 0x10;
const ICW1_NEEDS_ICW4: u8 = 0x01;
const ICW1_SINGLE: u8 = 0x02;
const ICW4_AUTO_EOI: u8 = 0x02;
const OCW2_ROTATE: u8 = 0x80;
const OCW2_SPECIFIC: u8 = 0x40;
const OCW2_EOI: u8 = 0x20;
const OCW3: u8 = 0x08;
const OCW3_SETS_SPECIAL_MASK: u8 = 0x40;
const OCW3_SPECIAL_MASK: u8 = 0x20;
const OCW3_POLL: u8 = 0x04;
const OCW3_SELECTS_REGISTER: u8 = 0x02;
const OCW3_IN_SERVICE: u8 = 0x01;
const POLL_FOUND: u8 = 0x80;

/// What the next write to the data port is.
#[derive(Clone, Copy, Default)]
enum Expected {
    #[default]
    Mask,
    Icw2,
    Icw3,
    Icw4,
}

jitdos_jit::choice! { Expected { Mask, Icw2, Icw3, Icw4 } }

#[derive(Default)]
struct Controller {
    requested: u8,
    in_service: u8,
    mask: u8,
    vector_base: u8,
    /// The level with the highest priority.
    first: u8,
    icw1: u8,
    expected: Expected,
    auto_eoi: bool,
    rotate_on_auto_eoi: bool,
    special_mask: bool,
    reads_in_service: bool,
    polled: bool,
}

jitdos_jit::record! {
    Controller {
        requested, in_service, mask, vector_base, first, icw1, expected, auto_eoi, rotate_on_auto_eoi, special_mask,
        reads_in_service, polled
    }
    check |it, _| it.first < 8 && it.vector_base.is_multiple_of(8)
}

impl Controller {
    /// The place in the order of priority of the most urgent of `levels`, or 8 if there is none.
    fn rank(&self, levels: u8) -> u8 {
        levels.rotate_right(self.first.into()).trailing_zeros() as u8
    }

    fn level(&self, rank: u8) -> u8 {
        (rank + self.first) % 8
    }

    /// The level that is asking for the CPU, given what the cascade adds to the requests.
    fn asking(&self, cascade: u8) -> Option<u8> {
        let blocking = if self.special_mask { self.in_service & !self.mask } else { self.in_service };
        let rank = self.rank((self.requested | cascade) & !self.mask);
        (rank < self.rank(blocking)).then(|| self.level(rank))
    }

    fn acknowledge(&mut self, cascade: u8) -> Option<u8> {
        let level = self.asking(cascade)?;
        self.requested &= !(1 << level);
        if !self.auto_eoi {
            self.in_service |= 1 << level;
        } else if self.rotate_on_auto_eoi {
            self.first = (level + 1) % 8;
        }
        Some(level)
    }

    fn read_status(&mut self, cascade: u8) -> u8 {
        if std::mem::take(&mut self.polled) {
            self.acknowledge(cascade).map_or(0, |level| POLL_FOUND | level)
        } else if self.reads_in_service {
            self.in_service
        } else {
            self.requested | cascade
        }
    }

    fn write_command(&mut self, value: u8) {
        if value & ICW1 != 0 {
            *self = Self { icw1: value, expected: Expected::Icw2, vector_base: self.vector_base, ..Self::default() };
        } else if value & OCW3 != 0 {
            self.polled = value & OCW3_POLL != 0;
            if value & OCW3_SELECTS_REGISTER != 0 {
                self.reads_in_service = value & OCW3_IN_SERVICE != 0;
            }
            if value & OCW3_SETS_SPECIAL_MASK != 0 {
                self.special_mask = value & OCW3_SPECIAL_MASK != 0;
            }
        } else {
            self.write_ocw2(value);
        }
    }

    fn write_ocw2(&mut self, value: u8) {
        let level = if value & OCW2_SPECIFIC != 0 {
            value % 8
        } else if value & OCW2_EOI == 0 {
            self.rotate_on_auto_eoi = value & OCW2_ROTATE != 0;
            return;
        } else if self.in_service == 0 {
            return;
        } else {
            self.level(self.rank(self.in_service))
        };
        if value & OCW2_EOI != 0 {
            self.in_service &= !(1 << level);
        }
        if value & OCW2_ROTATE != 0 {
            self.first = (level + 1) % 8;
        }
    }

    fn write_data(&mut self, value: u8) {
        let after_icw3 = if self.icw1 & ICW1_NEEDS_ICW4 != 0 { Expected::Icw4 } else { Expected::Mask };
        match std::mem::take(&mut self.expected) {
            Expected::Mask => self.mask = value,
            Expected::Icw2 => {
                self.vector_base = value & !7;
                self.expected = if self.icw1 & ICW1_SINGLE != 0 { after_icw3 } else { Expected::Icw3 };
            }
            Expected::Icw3 => self.expected = after_icw3,
            Expected::Icw4 => self.auto_eoi = value & ICW4_AUTO_EOI != 0,
        }
    }
}

/// Both controllers, at ports 20h-21h and A0h-A1h.
pub(crate) struct Pic {
    master: Controller,
    slave: Controller,
    /// Which IRQs a system has declared to be levels, at ports 4D0h and 4D1h. No device here has one.
    pub(super) trigger_modes: [u8; 2],
    /// A bit for each line that has risen since the I/O APIC, which shares the lines, was last told.
    rises: u16,
}

jitdos_jit::record! { Pic { master, slave, trigger_modes, rises = 0 } }

impl Pic {
    /// As the BIOS leaves them: the timer, the keyboard, the real-time clock and the mouse are let through.
    pub(crate) fn new() -> Self {
        Self {
            master: Controller { vector_base: 0x08, mask: 0xF8, ..Controller::default() },
            slave: Controller { vector_base: 0x70, mask: 0xEE, ..Controller::default() },
            trigger_modes: [0; 2],
            rises: 0,
        }
    }

    pub(crate) fn raise(&mut self, irq: u8) {
        self.controller(irq >= 8).requested |= 1 << (irq % 8);
        self.rises |= 1 << irq;
    }

    pub(super) fn take_rises(&mut self) -> u16 {
        std::mem::take(&mut self.rises)
    }

    /// A device takes back a request that the CPU has not taken up.
    pub(crate) fn lower(&mut self, irq: u8) {
        self.controller(irq >= 8).requested &= !(1 << (irq % 8));
    }

    pub(crate) fn has_bios_vectors(&self) -> bool {
        self.master.vector_base == 0x08
    }

    pub(super) fn is_masked(&self, irq: u8) -> bool {
        let controller = if irq >= 8 { &self.slave } else { &self.master };
        controller.mask & 1 << (irq % 8) != 0
    }

    pub(crate) fn unmask(&mut self, irq: u8) {
        self.controller(irq >= 8).mask &= !(1 << (irq % 8));
    }

    /// Starts both controllers afresh at these vectors, with every IRQ masked.
    pub(crate) fn move_vectors(&mut self, master: u8, slave: u8) {
        [self.master, self.slave] =
            [master, slave].map(|base| Controller { vector_base: base & !7, mask: 0xFF, ..Controller::default() });
    }

    /// Whether the CPU's interrupt line is high.
    #[inline]
    pub(crate) fn is_pending(&self) -> bool {
        self.master.requested | self.slave.requested != 0 && self.master.asking(self.cascade()).is_some()
    }

    /// The CPU takes the interrupt, and learns its vector.
    pub(crate) fn acknowledge(&mut self) -> u8 {
        match self.master.acknowledge(self.cascade()) {
            Some(CASCADE) => self.slave.vector_base + self.slave.acknowledge(0).unwrap_or(SPURIOUS),
            level => self.master.vector_base + level.unwrap_or(SPURIOUS),
        }
    }

    /// Ends the service of `irq`, as its handler in the BIOS does.
    pub(crate) fn end_of_interrupt(&mut self, irq: u8) {
        if irq >= 8 {
            self.slave.write_ocw2(OCW2_EOI);
        }
        self.master.write_ocw2(OCW2_EOI);
    }

    pub(crate) fn is_in_service(&mut self, irq: u8) -> bool {
        self.controller(irq >= 8).in_service & 1 << (irq % 8) != 0
    }

    pub(super) fn input(&mut self, port: u16) -> u8 {
        let is_slave = port & 0x80 != 0;
        let cascade = if is_slave { 0 } else { self.cascade() };
        let controller = self.controller(is_slave);
        if port & 1 == 0 { controller.read_status(cascade) } else { controller.mask }
    }

    pub(super) fn output(&mut self, port: u16, value: u8) {
        let controller = self.controller(port & 0x80 != 0);
        if port & 1 == 0 { controller.write_command(value) } else { controller.write_data(value) }
    }

    fn cascade(&self) -> u8 {
        u8::from(self.slave.asking(0).is_some()) << CASCADE
    }

    fn controller(&mut self, is_slave: bool) -> &mut Controller {
        if is_slave { &mut self.slave } else { &mut self.master }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn raised(irqs: &[u8]) -> Pic {
        let mut pic = Pic::new();
        for &irq in irqs {
            pic.raise(irq);
        }
        pic
    }

    #[test]
    fn a_lower_priority_waits_for_the_end_of_interrupt() {
        let mut pic = raised(&[1, 0]);
        assert_eq!(pic.acknowledge(), 0x08);
        assert!(!pic.is_pending());
        pic.output(0x20, 0x20);
        assert_eq!(pic.acknowledge(), 0x09);
        pic.raise(0);
        assert!(pic.is_pending());
    }

    #[test]
    fn a_masked_request_is_kept_until_it_is_let_through() {
        let mut pic = raised(&[7]);
        assert!(!pic.is_pending());
        assert_eq!(pic.input(0x20), 0x80);
        pic.output(0x21, 0x78);
        assert_eq!(pic.acknowledge(), 0x0F);
    }

    #[test]
    fn the_second_controller_is_in_service_on_both() {
        let mut pic = raised(&[12]);
        assert_eq!(pic.acknowledge(), 0x74);
        pic.output(0x20, 0x0B);
        pic.output(0xA0, 0x0B);
        assert_eq!((pic.input(0x20), pic.input(0xA0)), (0x04, 0x10));
    }

    #[test]
    fn initialising_moves_the_vectors_and_can_end_interrupts_automatically() {
        let mut pic = Pic::new();
        pic.output(0x20, 0x11);
        for word in [0x50, 0x04, 0x03] {
            pic.output(0x21, word);
        }
        pic.raise(3);
        pic.raise(4);
        assert_eq!((pic.acknowledge(), pic.acknowledge()), (0x53, 0x54));
    }

    #[test]
    fn priorities_rotate() {
        let mut pic = raised(&[0, 1]);
        pic.output(0x20, 0xC0);
        assert_eq!(pic.acknowledge(), 0x09);
    }

    #[test]
    fn polling_acknowledges() {
        let mut pic = raised(&[1]);
        pic.output(0x20, 0x0C);
        assert_eq!(pic.input(0x20), 0x81);
        assert!(pic.is_in_service(1));
    }
}
