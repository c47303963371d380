//! The machine around a random program. It records what it is asked, and does all that a real one may do in return.

use std::ops::Range;

use jitdos_jit::{Bus, Cpu, Flag, Io, Memory, SERVICE_OPCODE, SegOff, Width};

use super::program::{CODE_SEGMENT, Image};

pub const ROM: Range<u32> = 0xF_0000..0xF_0100;
const WINDOW: Range<u32> = 0xA_0000..0xB_0000;
const TIMER_VECTOR: u8 = 8;
const FAULT_VECTORS: [u8; 5] = [0, 5, 6, 12, 13];

/// Ports with side effects, which are the same for input and output.
pub const PORTS: [u8; 5] = [A20_PORT, WINDOW_PORT, REQUEST_PORT, PATCH_PORT, 0x40];
const A20_PORT: u8 = 0x92;
const WINDOW_PORT: u8 = 0xCE;
const REQUEST_PORT: u8 = 0x20;
const PATCH_PORT: u8 = 0x0B;

/// Vectors whose handler is the service of the same number.
pub const SERVICES: [u8; 3] = [MIX_SERVICE, PATCH_SERVICE, STOP_SERVICE];
const MIX_SERVICE: u8 = 0x10;
const PATCH_SERVICE: u8 = 0x21;
const STOP_SERVICE: u8 = 0x16;
const SKIP_SERVICE: u8 = 0;

/// Loads the program. The vectors and their handlers are ROM, so that stray stores do not end the run early.
pub fn install(memory: &mut Memory, image: &Image) {
    const IRET: u8 = 0xCF;
    let [escape, modrm] = SERVICE_OPCODE;
    let mut rom = vec![IRET];
    let mut vectors = [SegOff::new((ROM.start / 16) as u16, 0); 256];
    let faults = FAULT_VECTORS.map(|vector| (vector, SKIP_SERVICE));
    for (vector, service) in SERVICES.map(|number| (number, number)).into_iter().chain(faults) {
        vectors[usize::from(vector)].offset = rom.len() as u16;
        rom.extend([escape, modrm, service, IRET]);
    }
    for &(vector, handler) in &image.handlers {
        vectors[usize::from(vector)] = handler;
    }
    vectors[usize::from(TIMER_VECTOR)] = image.handlers.last().map_or(vectors[1], |&(_, handler)| handler);
    let table = vectors.map(|handler| [handler.offset, handler.segment].map(u16::to_le_bytes));
    memory.load_rom(0, table.as_flattened().as_flattened());
    memory.load_rom(ROM.start, &rom);
    image.load(memory);
}

/// What was asked, of which port or address, with what value, and at which cycle.
pub type Event = (&'static str, u32, u32, u64);

pub struct Board<'a> {
    image: &'a Image,
    pub request: bool,
    pub events: Vec<Event>,
    /// Stands for the devices' state: every event changes it, and all that is read depends on it.
    state: u32,
}

impl<'a> Board<'a> {
    pub fn new(image: &'a Image) -> Self {
        Self { image, request: false, events: Vec::new(), state: 1 }
    }

    fn record(&mut self, event: Event) {
        self.state = (self.state ^ event.1 ^ event.2).wrapping_mul(0x9E37_79B1).rotate_left(13).wrapping_add(1);
        self.events.push(event);
    }

    fn touch(&mut self, port: u16, io: &mut Io<'_>) {
        let on = self.state & 1 != 0;
        match u8::try_from(port) {
            Ok(A20_PORT) => io.memory.set_a20(on),
            Ok(WINDOW_PORT) => io.memory.set_device_window(on.then_some(WINDOW)),
            Ok(PATCH_PORT) => self.patch(io.memory),
            Ok(REQUEST_PORT) => {
                self.request = true;
                io.stop();
            }
            _ => {}
        }
    }

    /// Changes an operand in the program, as DMA or a read from a file might.
    fn patch(&self, memory: &mut Memory) {
        if let Some(&offset) = self.image.operands.get(self.state as usize % self.image.operands.len().max(1)) {
            memory.write_u8(SegOff::new(CODE_SEGMENT, offset).linear(), (self.state >> 8) as u8);
        }
    }

    /// Makes a fault's handler return to the instruction after the one that caused it.
    fn skip_instruction(&self, cpu: &Cpu, memory: &mut Memory) {
        let frame = SegOff::new(cpu.ss(), cpu.sp());
        let resume = SegOff::new(memory.read_u16(frame.plus(2).linear()), memory.read_u16(frame.linear()));
        memory.write_u16(frame.linear(), self.image.instruction_after(resume).offset);
    }
}

impl Bus for Board<'_> {
    fn input(&mut self, port: u16, width: Width, io: &mut Io<'_>) -> u32 {
        self.record(("input", port.into(), width.bytes(), io.cycles));
        self.touch(port, io);
        self.state & width.mask() as u32
    }

    fn output(&mut self, port: u16, width: Width, value: u32, io: &mut Io<'_>) {
        self.record(("output", width.bytes() << 16 | u32::from(port), value, io.cycles));
        self.touch(port, io);
    }

    /// Not recorded, because an engine may repeat a read.
    fn read(&mut self, linear: u32, width: Width) -> u32 {
        (0..width.bytes()).map(|index| ((self.state ^ (linear + index)) & 0xFF) << (8 * index)).sum()
    }

    fn write(&mut self, linear: u32, width: Width, value: u32) {
        for (address, byte) in (linear..linear + width.bytes()).zip(value.to_le_bytes()) {
            self.record(("write", address, byte.into(), 0));
        }
    }

    fn service(&mut self, number: u8, cpu: &mut Cpu, io: &mut Io<'_>) {
        self.record(("service", cpu.flags() << 8 | u32::from(number), cpu.eax() ^ cpu.edi(), io.cycles));
        match number {
            SKIP_SERVICE => self.skip_instruction(cpu, io.memory),
            PATCH_SERVICE => self.patch(io.memory),
            STOP_SERVICE => io.stop(),
            _ => {
                cpu.set_bx(self.state as u16);
                cpu.set_es(cpu.ds().wrapping_add(self.state as u16 & 1));
                cpu.set_flag(Flag::Carry, self.state & 2 != 0);
            }
        }
    }

    fn interrupt_pending(&self) -> bool {
        self.request
    }

    fn acknowledge_interrupt(&mut self) -> u8 {
        self.request = false;
        self.record(("acknowledge", 0, 0, 0));
        TIMER_VECTOR
    }
}
