//! The edges of segments and of memory, where compiled code must not reach outside the guest's RAM.

use jitdos_jit::{BackendChoice, Compilation, FpuMode, Model};

use crate::rig::{HLT, Rig, code};

/// The default size.
const RAM_SIZE: u32 = 16 << 20;
const WORD_AT_END: &str = "B8 34 12 A3 FF FF ; mov ax, 1234h; mov [0FFFFh], ax";

#[test]
fn a_word_at_the_end_of_a_segment_wraps_faults_or_runs_on() {
    for mut rig in Rig::each(Model::I8086, WORD_AT_END) {
        rig.run();
        assert_eq!((rig.peek(0xFFFF), rig.peek(0)), ([0x34, 0], [0x12]));
    }
    for mut rig in Rig::each(Model::I286, WORD_AT_END).chain(Rig::each(Model::I386, WORD_AT_END)) {
        assert_eq!(rig.run_to_interrupt(), Some((13, 3)));
    }
    for mut rig in Rig::each(Model::I686, WORD_AT_END) {
        rig.run();
        assert_eq!(rig.peek(0xFFFF), [0x34, 0x12]);
    }
}

#[test]
fn addresses_wrap_at_one_megabyte_unless_the_gate_is_open() {
    for (is_open, address) in [(false, 0x0600), (true, 0x10_0600)] {
        for mut rig in Rig::each(Model::I686, "6A FF 07 26 C6 06 10 06 77 ; push -1; pop es; mov byte [es:610h], 77h") {
            rig.engine.memory_mut().set_a20(is_open);
            rig.run();
            assert_eq!(rig.engine.memory().bytes()[address], 0x77);
        }
    }
}

#[test]
fn past_the_end_of_memory_reads_give_ones_and_writes_vanish() {
    for offset in [RAM_SIZE - 2, RAM_SIZE, RAM_SIZE + 0x840, 0x7FFF_FFFF, 0xFFFF_0000] {
        for mut rig in Rig::each(Model::I686, "66 67 89 03 66 67 8B 0B ; mov [ebx], eax; mov ecx, [ebx]") {
            rig.engine.memory_mut().set_a20(true);
            rig.cpu().set_ds(0);
            rig.cpu().set_ebx(offset);
            assert_eq!(rig.run().ecx(), if offset < RAM_SIZE { 0xFFFF_0000 } else { u32::MAX });
        }
    }
}

#[test]
fn a_rep_with_32_bit_offsets_runs_off_either_end_of_memory_harmlessly() {
    for (direction, start, end) in [("FC", RAM_SIZE - 6, RAM_SIZE + 3994), ("FD", 2, 2u32.wrapping_sub(4000))] {
        for mut rig in
            Rig::each(Model::I686, &format!("{direction} B9 E8 03 F3 66 67 AB ; mov cx, 1000; a32 rep stosd"))
        {
            rig.engine.memory_mut().set_a20(true);
            rig.cpu().set_es(0);
            rig.cpu().set_edi(start);
            assert_eq!(rig.run().edi(), end);
        }
    }
}

#[test]
fn an_overlapping_rep_movs_repeats_its_pattern() {
    for mut rig in Rig::each(Model::I686, "BE 00 20 BF 03 20 B9 07 00 F3 A4 ; si = 2000h; di = 2003h; cx = 7") {
        rig.poke(0x2000, b"abc");
        rig.run();
        assert_eq!(&rig.peek(0x2000), b"abcabcabca\0");
    }
}

#[test]
fn rom_ignores_writes() {
    for mut rig in Rig::each(Model::I686, "BF FE 1F B9 04 00 F3 AA A2 00 20 ; rep stosb across it; mov [2000h], al") {
        rig.engine.memory_mut().load_rom(0x1_2000, &[7]);
        rig.cpu().set_al(1);
        rig.run();
        assert_eq!(rig.peek(0x1FFE), [1, 1, 7, 1]);
    }
}

#[test]
fn a_device_window_takes_effect_in_code_that_is_already_compiled() {
    for mut rig in Rig::each(Model::I686, "26 A3 FF 0F 26 A1 00 10 ; mov [es:0FFFh], ax; mov ax, [es:1000h]") {
        rig.cpu().set_es(0x9F00);
        for window in [None, Some(0xA_0000..0xB_0000), Some(0xA_0000..0xB_0000)] {
            rig.cpu().set_ax(0x1234);
            rig.engine.memory_mut().set_device_window(window.clone());
            rig.restart();
            assert_eq!(rig.run().ax(), if window.is_some() { 0x5A5A } else { 0x0012 });
        }
        assert_eq!(rig.board.device_writes, [(0xA_0000, 0x12); 2]);
    }
}

#[test]
fn a_rep_that_crosses_the_device_windows_edges_does_what_its_elements_do() {
    let outcomes = |listing: String, [ds, si, es, di]: [u16; 4]| {
        let outcome = |mut rig: Rig| {
            rig.engine.memory_mut().write(0x9_FFC0, &(0..0x40).collect::<Vec<u8>>());
            rig.engine.memory_mut().set_device_window(Some(0xA_0000..0xB_0000));
            let cpu = rig.cpu();
            cpu.set_ds(ds);
            cpu.set_si(si);
            cpu.set_es(es);
            cpu.set_di(di);
            let cpu = rig.run();
            let registers = [cpu.si(), cpu.di(), cpu.cx()];
            let edges = [0x9_FFC0, 0xB_0000].map(|start| rig.engine.memory().bytes()[start..][..0x40].to_vec());
            (registers, edges, rig.board.device_writes)
        };
        Rig::each(Model::I686, &listing).map(outcome).collect::<Vec<_>>()
    };
    let places = [[0x9FF0, 0xF5], [0x9FF0, 0x105], [0xA000, 5], [0xA000, 0xFFF5], [0xAFF0, 0xF5], [0xAFF0, 0x105]];
    for (from, to) in places.into_iter().flat_map(|from| places.map(|to| (from, to))) {
        // CLD and STD; MOVSB, MOVSW and STOSW.
        for (direction, op) in ["FC", "FD"].into_iter().flat_map(|flag| ["A4", "A5", "AB"].map(|op| (flag, op))) {
            let (start, at) = (format!("{direction} B8 34 12 B9 10 00"), [from[0], from[1], to[0], to[1]]);
            assert_eq!(
                outcomes(format!("{start} F3 {op}"), at),
                outcomes(format!("{start} {op} E2 FD"), at),
                "{at:X?}"
            );
        }
    }
}

#[test]
fn compiled_code_follows_a_memory_that_takes_the_place_of_its_own() {
    let rigs =
        Rig::each(Model::I686, "FF 06 00 20 ; inc word [2000h]").zip(Rig::each(Model::I686, "FF 0E 00 20 ; dec"));
    for (mut first, mut second) in rigs {
        first.run();
        second.run();
        std::mem::swap(first.engine.memory_mut(), second.engine.memory_mut());
        drop(second);
        first.restart();
        first.run();
        assert_eq!(first.peek(0x2000), (-2_i16).to_le_bytes());
    }
}

#[test]
fn code_above_one_megabyte_is_cached_and_follows_the_gate() {
    for mut rig in Rig::each(Model::I686, "EA 10 06 FF FF ; jmp 0FFFFh:610h") {
        rig.engine.memory_mut().set_a20(true);
        rig.engine.memory_mut().write(0x600, &[0xB0, 1, HLT]);
        rig.engine.memory_mut().write(0x10_0600, &[0xB0, 2, HLT]);
        for is_open in [true, false, true] {
            rig.engine.memory_mut().set_a20(is_open);
            rig.restart();
            assert_eq!(rig.run().al(), 1 + u8::from(is_open));
        }
        let stats = rig.engine.stats();
        assert_eq!(stats.compiled_instructions, if stats.regions == 0 { 0 } else { stats.instructions });
    }
}

#[test]
#[cfg(feature = "native")]
fn a_loop_with_a_32_bit_offset_stays_compiled() {
    let mut rig = Rig::new(Model::I686, FpuMode::Auto, (Compilation::Blocking { heat: 2 }, BackendChoice::Tiered));
    rig.load(&code("B9 00 40 67 02 03 E2 FB ; mov cx, 4000h; again: add al, [ebx]; loop again"));
    rig.run();
    let stats = rig.engine.stats();
    assert!(stats.compiled_instructions > stats.instructions / 10 * 9, "{stats:?}");
}
