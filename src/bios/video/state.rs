//! What programs can ask and choose about the adapter as a whole (functions 12h and 1Ah to 1Ch).

use jitdos_jit::{Memory, SegOff};

use super::buffer::{Buffer, in_rom, words};
use super::card::{Card, Group};
use super::modes::{Kind, Mode};
use super::{data, vesa_modes};
use crate::devices::vga::registers::{Registers, seq};
use crate::service::Call;

const VGA_WITH_COLOUR_MONITOR: u16 = 0x0008;
const MEMORY_256_KIB: u8 = 3;

const ABILITIES: SegOff = in_rom(0x2720);
/// Every VGA mode, all three heights of text, eight fonts of which two show at once, and all optional functions.
const ABILITY_TABLE: [u8; 16] = [0xFF, 0xE0, 0x0F, 0, 0, 0, 0, 0x07, 0x08, 0x02, 0xFF, 0x0E, 0, 0, 0, 0];

/// The parts of the state that can be saved, as bits of CX.
const HARDWARE: u16 = 1;
const VARIABLES: u16 = 2;
const COLOURS: u16 = 4;
/// The bank, pitch and display start, which only VESA's call knows of.
const EXTENSIONS: u16 = 8;
/// The size of each part, in blocks of 64 bytes.
const PART_BLOCKS: [(u16, u16); 4] = [(HARDWARE, 1), (VARIABLES, 1), (COLOURS, 13), (EXTENSIONS, 1)];

pub(super) fn install(memory: &mut Memory) {
    memory.load_rom(ABILITIES.linear(), &ABILITY_TABLE);
    // 256 KiB, an enhanced colour monitor, 400 lines of text, and the VGA as the only display.
    for (variable, value) in
        [(data::CONTROL, 0x60), (data::SWITCHES, 9), (data::OPTIONS, 0x51), (data::DISPLAY_INDEX, 11)]
    {
        memory.write_u8(variable, value);
    }
}

/// Function 12h.
pub(super) fn alternate_select(call: &mut Call) {
    let memory = &mut *call.memory;
    let choice = call.cpu.al();
    match (call.cpu.bl(), choice) {
        (0x10, _) => {
            call.cpu.set_bx(u16::from_be_bytes([(memory.read_u8(data::MODE) == 7).into(), MEMORY_256_KIB]));
            call.cpu.set_cx(u16::from(memory.read_u8(data::SWITCHES) & 0x0F));
            return;
        }
        // Print Screen does nothing, so which routine it would use makes no difference.
        (0x20, _) => return,
        (0x30, 0..=2) => {
            data::switch(memory, data::OPTIONS, data::LINES_200, choice == 0);
            data::switch(memory, data::OPTIONS, data::LINES_400, choice == 2);
        }
        (0x31, 0..=1) => data::switch(memory, data::OPTIONS, data::KEEP_PALETTE, choice == 1),
        // The card always answers the CPU.
        (0x32, 0) => {}
        (0x33, 0..=1) => data::switch(memory, data::OPTIONS, data::GREY, choice == 0),
        (0x34, 0..=1) => data::switch(memory, data::CONTROL, data::EXACT_CURSOR, choice == 1),
        (0x36, 0..=1) => {
            Card::of(call).set_bits(Group::Sequencer, seq::CLOCKING_MODE, seq::SCREEN_OFF, choice * seq::SCREEN_OFF);
        }
        _ => return,
    }
    acknowledge(call);
}

/// The VGA's newer functions show that they exist by copying their number to AL.
fn acknowledge(call: &mut Call) {
    call.cpu.set_al(call.cpu.ah());
}

/// Function 1Ah.
pub(super) fn display_combination(call: &mut Call) {
    if call.cpu.al() == 0 {
        call.cpu.set_bx(VGA_WITH_COLOUR_MONITOR);
    }
    acknowledge(call);
}

/// Function 1Bh.
pub(super) fn get_functionality(call: &mut Call) {
    let height = Card::of(call).height();
    let memory = &*call.memory;
    let mode = Mode::find(memory.read_u8(data::MODE));
    let (colours, pages): (u16, u8) = match mode.map(|mode| (mode.kind, mode.number, mode.page_size)) {
        Some((Kind::Text, ..)) => (16, data::PAGES),
        Some((Kind::Monochrome, ..)) => (0, data::PAGES),
        Some((Kind::Cga4, ..)) => (4, 1),
        Some((Kind::Cga2, ..) | (_, 0x11, _)) => (2, 1),
        Some((Kind::Planar, _, page_size)) => (16, (0x1_0000 / u32::from(page_size)) as u8),
        Some((Kind::Chained, ..)) | None => (256, 1),
    };
    let lines = [200, 350, 400].into_iter().filter(|&lines| height > lines).count();
    let options = memory.read_u8(data::OPTIONS) & 0x0F
        | u8::from(!data::has(memory, data::CONTROL, data::EXACT_CURSOR)) << 4
        | memory.read_u8(data::CGA_MODE) & data::BLINK;

    let mut table = [0; 64];
    table[0x00..0x04].copy_from_slice([ABILITIES.offset, ABILITIES.segment].map(u16::to_le_bytes).as_flattened());
    memory.read(data::MODE, &mut table[0x04..0x22]);
    table[0x22] = memory.read_u8(data::LAST_ROW).wrapping_add(1);
    memory.read(data::CHARACTER_HEIGHT, &mut table[0x23..0x25]);
    table[0x25..0x29].copy_from_slice([VGA_WITH_COLOUR_MONITOR, colours].map(u16::to_le_bytes).as_flattened());
    table[0x29..0x2E].copy_from_slice(&[pages, lines as u8, 0, 0, options]);
    table[0x31] = MEMORY_256_KIB;
    Buffer::new(call.cpu.es(), call.cpu.di()).put(&table, call.memory);
    acknowledge(call);
}

/// Function 1Ch.
pub(super) fn video_state(call: &mut Call) {
    if save_or_restore(call.cpu.al(), call.cpu.cx() & !EXTENSIONS, call) {
        acknowledge(call);
    }
}

/// Gives the size of some parts of the state, saves them at ES:BX, or restores them from there. Says whether it did.
pub(super) fn save_or_restore(action: u8, parts: u16, call: &mut Call) -> bool {
    let mut buffer = Buffer::new(call.cpu.es(), call.cpu.bx());
    let selected = PART_BLOCKS.into_iter().filter(|(part, _)| parts & part != 0);
    match action {
        0 => call.cpu.set_bx(selected.map(|(_, blocks)| blocks).sum()),
        1 => selected.for_each(|(part, _)| save(part, &mut buffer, &mut Card::of(call))),
        2 => selected.for_each(|(part, _)| restore(part, &mut buffer, call.cycles, &mut Card::of(call))),
        _ => return false,
    }
    true
}

fn variables() -> impl Iterator<Item = u32> {
    data::AREAS.into_iter().flat_map(|(start, length)| (start..).take(length))
}

fn save(part: u16, buffer: &mut Buffer, card: &mut Card) {
    let bytes: Vec<u8> = match part {
        HARDWARE => {
            let Registers { miscellaneous, sequencer, crtc, graphics, attribute } = &card.all_registers();
            let extended = card.extended().and_then(vesa_modes::number_of).unwrap_or(0).to_le_bytes();
            [&[*miscellaneous][..], sequencer, crtc, graphics, attribute, &extended].concat()
        }
        VARIABLES => variables().map(|variable| card.memory.read_u8(variable)).collect(),
        COLOURS => {
            let settings = [card.dac_mask(), card.vga.dac.is_wide.into()];
            settings.into_iter().chain((0..=255).flat_map(|index| card.colour(index))).collect()
        }
        _ => {
            let state =
                card.extended().map_or([0; 4], |mode| [card.vga.bank(), mode.pitch, mode.origin.0, mode.origin.1]);
            words(state.map(|value| value as u16))
        }
    };
    buffer.put(&bytes, card.memory);
}

fn restore(part: u16, buffer: &mut Buffer, cycles: u64, card: &mut Card) {
    let memory = &mut *card.memory;
    match part {
        HARDWARE => {
            let registers = Registers {
                miscellaneous: u8::from_le_bytes(buffer.take(memory)),
                sequencer: buffer.take(memory),
                crtc: buffer.take(memory),
                graphics: buffer.take(memory),
                attribute: buffer.take(memory),
            };
            let extended = vesa_modes::find(u16::from_le_bytes(buffer.take(memory)));
            card.set_mode(registers, extended, true);
        }
        VARIABLES => {
            for variable in variables() {
                memory.write(variable, &buffer.take::<1>(memory));
            }
        }
        COLOURS => {
            let [mask, is_wide] = buffer.take(memory);
            card.set_dac_mask(mask);
            card.vga.dac.is_wide = is_wide != 0;
            (0..=255).for_each(|index| card.set_colour(index, buffer.take(card.memory)));
        }
        _ => {
            let [bank, pitch, x, y] = std::array::from_fn(|_| usize::from(u16::from_le_bytes(buffer.take(memory))));
            if let Some(mode) = card.vga.extended.as_mut().filter(|_| (1..=vesa_modes::MAX_PITCH).contains(&pitch)) {
                (mode.pitch, mode.origin) = (pitch, (x, y));
                memory.unpaged(|memory| card.vga.set_bank(bank, cycles, memory));
            }
        }
    }
}
