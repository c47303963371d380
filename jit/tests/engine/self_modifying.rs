//! A write to code takes effect on the very next instruction, whoever makes it.

use jitdos_jit::{Memory, Model, Seg};

use crate::rig::{HLT, ORIGIN, Rig};

#[test]
fn an_instruction_can_patch_the_next() {
    for mut rig in Rig::each(Model::I686, "C6 06 05 01 43 40 ; mov byte [105h], 43h; inc ax, which becomes inc bx") {
        assert_eq!((rig.run().ax(), rig.cpu().bx()), (0, 1));
    }
}

#[test]
fn a_patched_immediate_stops_costing_invalidations() {
    for mut rig in
        Rig::each(Model::I686, "B9 E8 03 89 0E 08 01 05 00 00 E2 F7 ; 1000 times: mov [imm], cx; add ax, imm")
    {
        assert_eq!(rig.run().ax(), 500_500_u32 as u16);
        assert!(rig.engine.stats().invalidations < 5);
    }
}

#[test]
fn a_rewritten_opcode_stops_costing_invalidations() {
    for mut rig in
        Rig::each(Model::I686, "B9 E9 03 80 36 08 01 03 40 E2 F8 ; 1001 times: turn inc ax into inc bx, or back")
    {
        assert_eq!((rig.run().ax(), rig.cpu().bx()), (500, 501));
        assert!(rig.engine.stats().invalidations < 8);
    }
}

#[test]
fn an_invalid_opcode_becomes_valid_when_the_byte_after_it_changes() {
    for mut rig in Rig::each(Model::I686, "FF F8 ; no instruction has FF /7") {
        assert_eq!(rig.run_to_interrupt(), Some((6, 0)));
        rig.poke(ORIGIN.offset + 1, &[0xC0]);
        rig.restart();
        assert_eq!((rig.run_to_interrupt(), rig.cpu().ax()), (None, 1));
    }
}

#[test]
fn data_beside_code_invalidates_nothing() {
    for mut rig in
        Rig::each(Model::I686, "B9 E8 03 FF 06 0A 01 E2 FA F4 00 00 ; 1000 times: inc word [just after the hlt]")
    {
        rig.run();
        assert_eq!((rig.peek(0x10A), rig.engine.stats().invalidations), (1000_u16.to_le_bytes(), 0));
    }
}

#[test]
fn the_host_can_write_over_hot_code() {
    for mut rig in Rig::each(Model::I686, "40 EB FD ; again: inc ax; jmp again") {
        rig.run_for(2000);
        rig.poke(ORIGIN.offset, &[0x48]);
        rig.run_for(1000);
        assert_eq!(rig.cpu().ax(), 500);
    }
}

#[test]
fn a_rep_that_overwrites_itself_ends_there_however_often_it_has_been_rewritten() {
    let listing = "
        BF 18 01 B9 28 00 B0 90 ; mov di, 118h; mov cx, 40; mov al, NOP
        C7 06 20 01 F3 AA EB 10 ; write rep stosb at 120h, and go there";
    for mut rig in Rig::each(Model::I686, listing) {
        rig.poke(0x122, &[HLT]);
        for round in 0..100 {
            rig.restart();
            // Its prefix has become a NOP, and the STOSB that is left makes one of itself.
            assert_eq!((rig.run().cx(), rig.cpu().di()), (31, 0x122), "in round {round}");
        }
    }
}

#[test]
fn a_rep_in_the_frame_buffer_also_ends_where_it_overwrites_itself() {
    for mut rig in Rig::each(Model::I686, "BF F8 01 B9 28 00 B0 90 ; mov di, 1F8h; mov cx, 40; mov al, NOP") {
        rig.run();
        let (cpu, memory) = rig.engine.parts();
        // rep stosb
        memory.write(Memory::FRAME_BUFFER + 0x200, &[0xF3, 0xAA, HLT]);
        memory.write_u8(Memory::FRAME_BUFFER + 0x220, HLT);
        for seg in [Seg::Cs, Seg::Es] {
            let mut segment = cpu.segment(seg);
            segment.base = Memory::FRAME_BUFFER;
            cpu.set_segment(seg, segment);
        }
        cpu.set_ip(0x200);
        cpu.set_halted(false);
        assert_eq!((rig.run().cx(), rig.cpu().di()), (31, 0x202));
    }
}

#[test]
fn code_that_is_generated_again_and_again_is_compiled_each_time() {
    const GENERATOR: &str = "
        BD 40 00                 ; mov bp, 64
        BF 00 50  89 E9          ; next: mov di, 5000h; mov cx, bp
        83 E1 07  41             ; and cx, 7; inc cx
        B8 81 C2  F6 C1 01       ; emit: mov ax, 'add dx, imm'; test cl, 1
        74 02  B4 C3             ; jz put; mov ah, 'add bx, imm'
        AB  89 E8  AB  E2 F0     ; put: stosw; mov ax, bp; stosw; loop emit
        B0 C3  AA  B9 E8 03      ; mov al, 'ret'; stosb; mov cx, 1000
        E8 DB 4E  E2 FB          ; run: call 5000h; loop run
        4D  75 D9                ; dec bp; jnz next";
    let total = |share: fn(u32) -> u32| (1..=64).map(|bp| 1000 * bp * share(bp % 8 + 1)).sum::<u32>() as u16;
    for mut rig in Rig::each(Model::I686, GENERATOR) {
        assert_eq!((rig.run().dx(), rig.cpu().bx()), (total(|count| count / 2), total(|count| count.div_ceil(2))));
        let stats = rig.engine.stats();
        assert!(stats.regions == 0 || 10 * stats.compiled_instructions > 9 * stats.instructions, "{stats:?}");
    }
}
