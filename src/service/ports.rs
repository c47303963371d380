//! How a service reaches the motherboard's chips: directly, or under a monitor by [steps](super::steps).

use super::{Call, Step};

const MASTER_PIC: u16 = 0x20;
const SLAVE_PIC: u16 = 0xA0;
const END_OF_INTERRUPT: u8 = 0x20;
const SHOW_IN_SERVICE: u8 = 0x0B;
const SHOW_REQUESTS: u8 = 0x0A;
const CMOS_INDEX: u16 = 0x70;
const CMOS_DATA: u16 = 0x71;
const KEYBOARD_DATA: u16 = 0x60;
const KEYBOARD_STATUS: u16 = 0x64;
/// In the keyboard controller's status: a byte waits, and it is the mouse's.
const MOUSE_BYTE: u8 = 0x21;
const PAGE_SIZE: u32 = 4096;

fn controller_of(irq: u8) -> u16 {
    if irq >= 8 { SLAVE_PIC } else { MASTER_PIC }
}

impl Call<'_> {
    /// Reads a port that is not the VGA's. Under a monitor the value is a dummy at first: see [`Self::will_repeat`].
    pub(crate) fn input(&mut self, port: u16) -> u8 {
        match &mut self.steps {
            Some(steps) => steps.ask(Step::Input { port }).unwrap_or(0),
            None => self.devices.input(port, self.now, self.memory),
        }
    }

    /// Writes a port that is not the VGA's.
    pub(crate) fn output(&mut self, port: u16, value: u8) {
        match &mut self.steps {
            Some(steps) => _ = steps.push(Step::Output { port, value }),
            None => self.memory.unpaged(|memory| self.devices.output(port, value, self.now, memory)),
        }
    }

    /// Whether this call will be undone and made again, because it has asked for something that the monitor has yet to
    /// give. Only registers and guest memory are undone, so the service must then change nothing else.
    pub(crate) fn will_repeat(&self) -> bool {
        self.steps.as_ref().is_some_and(|steps| steps.must_repeat)
    }

    /// Says whether these bytes are in memory. If not, the call [will repeat](Self::will_repeat) once they are.
    pub(crate) fn reach(&mut self, linear: u32, length: usize) -> bool {
        let Some(steps) = &mut self.steps else { return true };
        let end = linear.saturating_add(length as u32);
        for page in (linear - linear % PAGE_SIZE..end).step_by(PAGE_SIZE as usize) {
            self.memory.read_u8(page);
        }
        steps.must_repeat |= self.memory.misses().iter().any(|miss| steps.may_touch(miss.page));
        !steps.must_repeat
    }

    /// Tells the interrupt controllers that `irq` has been served.
    pub(crate) fn end_interrupt(&mut self, irq: u8) {
        if self.steps.is_none() {
            return self.devices.pic.end_of_interrupt(irq);
        }
        if irq >= 8 {
            self.output(SLAVE_PIC, END_OF_INTERRUPT);
        }
        self.output(MASTER_PIC, END_OF_INTERRUPT);
    }

    pub(crate) fn is_in_service(&mut self, irq: u8) -> bool {
        if self.steps.is_none() {
            return self.devices.pic.is_in_service(irq);
        }
        let port = controller_of(irq);
        self.output(port, SHOW_IN_SERVICE);
        let levels = self.input(port);
        self.output(port, SHOW_REQUESTS);
        levels & 1 << (irq % 8) != 0
    }

    pub(crate) fn unmask(&mut self, irq: u8) {
        let port = controller_of(irq) + 1;
        let mask = self.input(port);
        self.output(port, mask & !(1 << (irq % 8)));
    }

    pub(crate) fn read_cmos(&mut self, register: u8) -> u8 {
        self.output(CMOS_INDEX, register);
        self.input(CMOS_DATA)
    }

    pub(crate) fn write_cmos(&mut self, register: u8, value: u8) {
        self.output(CMOS_INDEX, register);
        self.output(CMOS_DATA, value);
    }

    /// Takes the keyboard's byte. Unlike a program's read of the port, this is no sign that it wants the raw keyboard.
    pub(crate) fn take_key_byte(&mut self) -> u8 {
        if self.steps.is_some() { self.input(KEYBOARD_DATA) } else { self.devices.keyboard.take_data(self.now) }
    }

    /// Takes the keyboard controller's byte, if it is the mouse's.
    pub(crate) fn take_mouse_byte(&mut self) -> Option<u8> {
        if self.steps.is_none() {
            return self.devices.keyboard.take_mouse_data(self.now);
        }
        (self.input(KEYBOARD_STATUS) & MOUSE_BYTE == MOUSE_BYTE).then(|| self.input(KEYBOARD_DATA))
    }
}
