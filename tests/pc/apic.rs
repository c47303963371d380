//! The local APIC and the I/O APIC, and the tables that lead a system to them.

use jitdos::jit::Reg::{Ax, Bx, Cx, Dx};
use jitdos::jit::{Model, SegOff};
use jitdos::{Config, Key};

use crate::support::{ENGINES, Pc, config};
use crate::systems::{bare, booted_with, numbered};

const TASK_PRIORITY: u32 = 0xFEE0_0080;
const END_OF_INTERRUPT: u32 = 0xFEE0_00B0;
const SPURIOUS: u32 = 0xFEE0_00F0;
const ERROR_STATUS: u32 = 0xFEE0_0280;
const COMMAND: u32 = 0xFEE0_0300;
const TIMER: u32 = 0xFEE0_0320;
const LINT0: u32 = 0xFEE0_0350;
const INITIAL_COUNT: u32 = 0xFEE0_0380;
const CURRENT_COUNT: u32 = 0xFEE0_0390;
const DIVIDE: u32 = 0xFEE0_03E0;
const IO_SELECT: u32 = 0xFEC0_0000;
const IO_WINDOW: u32 = 0xFEC0_0010;

const TO_SELF: u32 = 1 << 18;
const MASKED: u32 = 1 << 16;
const COUNTS: SegOff = SegOff::new(0, 0x600);

impl Pc {
    fn peek(&mut self, address: u32) -> u32 {
        self.cpu_mut().set_reg(Bx, address);
        self.execute(&[0x66, 0x67, 0x8B, 0x03]).reg(Ax) // mov eax, [ebx]
    }

    fn poke(&mut self, address: u32, value: u32) {
        self.cpu_mut().set_reg(Bx, address);
        self.cpu_mut().set_reg(Ax, value);
        self.execute(&[0x66, 0x67, 0x89, 0x03]); // mov [ebx], eax
    }

    /// Gives a vector a handler that counts its calls, and does not end the interrupt.
    fn count_calls(&mut self, vector: u8) {
        let handler = SegOff::new(0, 0x800 + 8 * u16::from(vector));
        self.write(handler, &[0xFE, 0x06, vector, 0x06, 0xCF]); // inc byte [600h + vector]; iret
        self.write(SegOff::new(0, 4 * u16::from(vector)), &u32::from(handler.offset).to_le_bytes());
    }

    fn calls(&self, vector: u8) -> u8 {
        self.read(COUNTS.plus(vector.into()), 1)[0]
    }

    fn ticks_in_200_ms(&mut self) -> u8 {
        let ticks = |pc: &Self| pc.read(SegOff::new(0x40, 0x6C), 1)[0];
        let before = ticks(self);
        self.wait_ms(200);
        ticks(self) - before
    }

    fn claims_apic(&mut self) -> bool {
        self.set(&[(Ax, 1)]);
        self.execute(&[0x0F, 0xA2]).reg(Dx) & 1 << 9 != 0
    }

    /// The table in the ROM that starts with this signature, whose bytes must sum to zero.
    fn table(&self, signature: &[u8], length: impl Fn(&[u8]) -> usize) -> Option<&[u8]> {
        let rom = self.read(SegOff::new(0xF000, 0), 0x1_0000);
        let start = (0..rom.len()).step_by(16).find(|&start| rom[start..].starts_with(signature))?;
        let table = &rom[start..][..length(&rom[start..])];
        assert_eq!(table.iter().fold(0u8, |sum, &byte| sum.wrapping_add(byte)), 0);
        Some(table)
    }
}

fn listed_length(table: &[u8]) -> usize {
    u16::from_le_bytes([table[4], table[5]]).into()
}

#[test]
fn only_a_booted_pentium_has_an_apic() {
    let mut old = Config::default();
    old.engine.model = Model::I486;
    for mut pc in [Pc::new(), booted_with(old, vec![numbered(2880)]).0] {
        pc.cpu_mut().set_ds(0);
        assert_eq!((pc.claims_apic(), pc.peek(SPURIOUS)), (false, u32::MAX));
        assert_eq!((pc.table(b"_MP_", |_| 16), pc.table(b"APIC", listed_length)), (None, None));
    }
    let mut pc = bare();
    assert_eq!((pc.claims_apic(), pc.peek(0xFEE0_0030), pc.peek(SPURIOUS)), (true, 0x5_0014, 0x1FF));
}

#[test]
fn both_tables_put_the_timer_on_pin_2() {
    let pc = bare();
    assert!(pc.table(b"_MP_", |_| 16).is_some());
    let has = |table: Option<&[u8]>, entry: &[u8]| table.unwrap().windows(entry.len()).any(|bytes| bytes == entry);
    assert!(has(pc.table(b"PCMP", listed_length), &[3, 0, 0, 0, 1, 0, 1, 2]));
    assert!(has(pc.table(b"APIC", listed_length), &[2, 10, 0, 0, 2, 0, 0, 0]));
}

#[test]
fn the_8259s_pass_through_lint0_or_past_an_apic_that_is_off() {
    let mut pc = bare();
    assert_eq!(pc.ticks_in_200_ms(), 3);
    pc.poke(LINT0, 0x700 | MASKED);
    assert_eq!(pc.ticks_in_200_ms(), 0);
    pc.set(&[(Cx, 0x1B)]);
    assert_eq!(pc.execute(&[0x0F, 0x32]).reg(Ax), 0xFEE0_0900); // rdmsr
    pc.execute(&[0x80, 0xE4, 0xF7, 0x0F, 0x30]); // and ah, ~8; wrmsr
    assert!(pc.ticks_in_200_ms() >= 3);
    assert_eq!((pc.claims_apic(), pc.peek(SPURIOUS)), (false, u32::MAX));
}

#[test]
fn an_interrupt_waits_for_the_task_priority_and_for_a_higher_one_to_end() {
    let mut pc = bare();
    for vector in [0x45, 0x52] {
        pc.count_calls(vector);
    }
    pc.poke(TASK_PRIORITY, 0x50);
    pc.poke(COMMAND, TO_SELF | 0x45);
    pc.poke(COMMAND, TO_SELF | 0x52);
    assert_eq!((pc.calls(0x45), pc.calls(0x52), pc.peek(0xFEE0_0220)), (0, 0, 1 << 5 | 1 << 18));
    pc.poke(TASK_PRIORITY, 0);
    assert_eq!((pc.calls(0x45), pc.calls(0x52), pc.peek(0xFEE0_00A0)), (0, 1, 0x50));
    pc.poke(END_OF_INTERRUPT, 0);
    assert_eq!((pc.calls(0x45), pc.peek(0xFEE0_0120)), (1, 1 << 5));
}

#[test]
fn a_command_reaches_only_the_destination_that_it_names() {
    let mut pc = bare();
    pc.count_calls(0x40);
    pc.poke(0xFEE0_00D0, 0x0400_0000);
    for (destination, mode, calls) in
        [(1, 0, 0), (0, 0, 1), (3, 0x800, 1), (6, 0x800, 2), (0xFF, 0, 3), (0, 3 << 18, 3)]
    {
        pc.poke(COMMAND + 0x10, destination << 24);
        pc.poke(COMMAND, mode | 0x40);
        pc.poke(END_OF_INTERRUPT, 0);
        assert_eq!(pc.calls(0x40), calls);
    }
}

#[test]
fn an_nmi_comes_while_interrupts_are_off() {
    let mut pc = bare();
    pc.count_calls(2);
    pc.cpu_mut().set_reg(Bx, COMMAND);
    pc.cpu_mut().set_reg(Ax, 0x400);
    // cli; mov [ebx], eax; mov cl, [602h]; sti
    assert_eq!(pc.execute(&[0xFA, 0x66, 0x67, 0x89, 0x03, 0x8A, 0x0E, 0x02, 0x06, 0xFB]).cl(), 1);
}

#[test]
fn an_init_from_the_timers_pin_resets_a_halted_cpu() {
    let mut pc = bare();
    pc.poke(LINT0, 0x700 | MASKED);
    pc.poke(IO_SELECT, 0x14);
    pc.poke(IO_WINDOW, 0x500);
    pc.wait_ms(60);
    assert_eq!(pc.peek(LINT0), 0x700);
}

#[test]
fn a_vector_below_16_is_an_error_that_shows_once_the_status_is_written() {
    let mut pc = bare();
    pc.poke(COMMAND, TO_SELF | 5);
    assert_eq!(pc.peek(ERROR_STATUS), 0);
    for status in [0x60, 0] {
        pc.poke(ERROR_STATUS, 0);
        assert_eq!(pc.peek(ERROR_STATUS), status);
    }
}

#[test]
fn disabling_it_masks_every_entry() {
    let mut pc = bare();
    pc.poke(SPURIOUS, 0xFF);
    pc.poke(TIMER, 0x40);
    assert_eq!((pc.peek(LINT0), pc.peek(TIMER)), (0x700 | MASKED, 0x40 | MASKED));
}

#[test]
fn the_timer_counts_down_once_or_again_and_again() {
    for (mode, calls) in [(0, 1), (1 << 17, 3)] {
        let mut pc = bare();
        pc.count_calls(0x40);
        pc.poke(TIMER, mode | 0x40);
        pc.poke(DIVIDE, 3); // by 16
        pc.poke(INITIAL_COUNT, 625_000);
        pc.wait_ms(5);
        assert!((311_000..=312_500).contains(&pc.peek(CURRENT_COUNT)));
        for _ in 0..3 {
            pc.wait_ms(10);
            pc.poke(END_OF_INTERRUPT, 0);
        }
        assert_eq!((pc.calls(0x40), pc.peek(CURRENT_COUNT) == 0), (calls, mode == 0));
    }
}

#[test]
fn the_engines_read_the_same_counts() {
    let sums = ENGINES.map(|engine| {
        let mut pc = booted_with(config(engine), vec![numbered(2880)]).0;
        pc.poke(INITIAL_COUNT, 1 << 30);
        pc.set(&[(Ax, 0), (Cx, 5000)]);
        pc.cpu_mut().set_reg(Bx, CURRENT_COUNT);
        pc.execute(&[0x66, 0x67, 0x03, 0x03, 0xE2, 0xFA]).reg(Ax) // again: add eax, [ebx]; loop again
    });
    assert!(sums[0] == sums[1] && sums[0] != 0);
}

#[test]
fn a_level_triggered_pin_waits_for_its_mask_and_for_the_end_of_its_interrupt() {
    const KEYBOARD_ENTRY: u32 = 0x12;
    const LEVEL: u32 = 1 << 15;
    let mut pc = bare();
    pc.count_calls(0x41);
    pc.poke(IO_SELECT, 1);
    assert_eq!(pc.peek(IO_WINDOW), 0x17_0020);
    pc.poke(IO_SELECT, KEYBOARD_ENTRY);
    pc.poke(IO_WINDOW, MASKED | LEVEL | 0x41);
    pc.tap(Key::new(0x1E));
    assert_eq!(pc.calls(0x41), 0);
    pc.poke(IO_WINDOW, LEVEL | 0x41);
    assert_eq!((pc.calls(0x41), pc.peek(IO_WINDOW), pc.input(0x60)), (1, LEVEL | 1 << 14 | 0x41, 0x1E));
    pc.wait_ms(40);
    assert_eq!(pc.calls(0x41), 1);
    pc.poke(END_OF_INTERRUPT, 0);
    assert_eq!(pc.calls(0x41), 2);
}

#[test]
fn a_state_keeps_a_running_timer() {
    let (mut pc, mut other) = (bare(), bare());
    pc.count_calls(0x40);
    pc.poke(TIMER, 0x40);
    pc.poke(INITIAL_COUNT, 5_000_000);
    other.machine.load_state(&pc.machine.save_state().unwrap()).unwrap();
    other.wait_ms(9);
    assert_eq!(other.calls(0x40), 0);
    other.wait_ms(2);
    assert_eq!(other.calls(0x40), 1);
}
