//! What surrounds MMX and SSE: who has them, their faults, and their share in the x87.

use jitdos_jit::{FpuMode, Model};

use crate::rig::{Rig, code, engines};

const EMULATE: u32 = 1 << 2;
const TASK_SWITCHED: u32 = 1 << 3;
const NUMERIC_ERROR: u32 = 1 << 5;
const OSFXSR: u32 = 1 << 9;
const OSXMMEXCPT: u32 = 1 << 10;
const INVALID_OPCODE: u8 = 6;
const NOT_AVAILABLE: u8 = 7;
const PROTECTION: u8 = 13;

const PADDB: &str = "0F FC C1";
const PSHUFW: &str = "0F 70 C1 00";
const XORPS: &str = "0F 57 C1";
const STMXCSR: &str = "0F AE 1E 00 20";
const FXSAVE: &str = "0F AE 06 00 20";
/// SFENCE, LFENCE, MFENCE, PAUSE, PREFETCHNTA, CLFLUSH and MOVNTI.
const NO_VECTORS: &str = "0F AE F8  0F AE E8  0F AE F0  F3 90  0F 18 04  0F AE 3C  0F C3 04";

fn with_sse(listing: &str) -> impl Iterator<Item = Rig> + use<> {
    Rig::each(Model::Pentium4, listing).map(|mut rig| {
        rig.cpu().set_control(4, OSFXSR | OSXMMEXCPT);
        rig
    })
}

fn fault(rig: &mut Rig) -> Option<u8> {
    rig.run_to_interrupt().map(|(vector, _)| vector)
}

#[test]
fn cpuid_claims_exactly_the_sets_that_run() {
    for model in [Model::I486, Model::I586, Model::I686, Model::Pentium4] {
        for (&engine, fpu) in engines().iter().flat_map(|engine| [(engine, FpuMode::Auto), (engine, FpuMode::None)]) {
            for (bit, listing) in
                [(19, "0F AE 3C"), (23, PADDB), (24, FXSAVE), (25, PSHUFW), (25, XORPS), (26, "66 0F FC C1")]
            {
                let mut rig = Rig::new(model, fpu, engine);
                rig.cpu().set_control(4, OSFXSR);
                rig.load(&code(&format!("66 31 C0 40 0F A2 {listing} ; xor eax, eax; inc ax; cpuid")));
                let (runs, is_claimed) = (fault(&mut rig).is_none(), rig.cpu().edx() >> bit & 1 != 0);
                let has = model == Model::Pentium4 || model == Model::I586 && bit == 23;
                assert_eq!([runs, is_claimed], [has && (fpu != FpuMode::None || bit == 19); 2], "{model:?} {listing}");
            }
        }
    }
}

#[test]
fn cr0_and_cr4_turn_instructions_off() {
    let (invalid, absent) = (Some(INVALID_OPCODE), Some(NOT_AVAILABLE));
    for (listing, wanted) in [
        (PADDB, [None, invalid, absent]),
        (PSHUFW, [None, invalid, absent]),
        (XORPS, [invalid, invalid, absent]),
        (STMXCSR, [invalid, invalid, absent]),
        (FXSAVE, [None, absent, absent]),
        (NO_VECTORS, [None; 3]),
    ] {
        for ((cr0, cr4), wanted) in [(0, 0), (EMULATE, OSFXSR), (TASK_SWITCHED, OSFXSR)].into_iter().zip(wanted) {
            for mut rig in Rig::each(Model::Pentium4, listing) {
                rig.cpu().set_control(0, cr0);
                rig.cpu().set_control(4, cr4);
                assert_eq!(fault(&mut rig), wanted, "{listing} under {cr0:X} and {cr4:X}");
            }
        }
    }
}

#[test]
fn most_operands_of_sixteen_bytes_must_be_aligned() {
    let needy =
        ["0F 28 04", "0F 29 04", "0F 58 04", "66 0F 6F 04", "66 0F FC 04", "66 0F E7 04", "0F AE 04", "0F AE 0C"];
    let easy =
        ["0F 10 04", "0F 11 04", "F3 0F 58 04", "F3 0F 6F 04", "F3 0F 7F 04", "0F FC 04", "0F 5A 04", "0F 16 04"];
    for (listing, must_align) in
        needy.map(|listing| (listing, true)).into_iter().chain(easy.map(|listing| (listing, false)))
    {
        for si in [0x2000, 0x2008, 0x2001] {
            for mut rig in with_sse(listing) {
                rig.cpu().set_si(si);
                assert_eq!(fault(&mut rig), (must_align && si != 0x2000).then_some(PROTECTION), "{listing} at {si:X}");
            }
        }
    }
}

#[test]
fn the_reserved_half_of_mxcsr_cannot_be_loaded() {
    for listing in ["0F AE 16 18 20 ; ldmxcsr [2018h]", "0F AE 0E 00 20 ; fxrstor [2000h]"] {
        for mut rig in with_sse(listing) {
            rig.poke(0x2018, &0x0001_0000_u32.to_le_bytes());
            assert_eq!((fault(&mut rig), rig.cpu().vector_state().mxcsr), (Some(PROTECTION), 0x1F80));
        }
    }
}

#[test]
fn an_unmasked_exception_sets_its_flags_and_leaves_the_target_alone() {
    // ldmxcsr [2020h]; movaps xmm0, [2000h]; divps xmm0, [2010h]
    let listing = "0F AE 16 20 20  0F 28 06 00 20  0F 5E 06 10 20";
    let (tiny, huge) = (f32::MIN_POSITIVE, f32::MAX);
    // One lane is always a third, which is inexact. That is not flagged if another lane's operands are at fault.
    for (dividend, divisor, mask, flags) in [
        (0.0, 0.0, 0x01, 0x01),
        (tiny / 2.0, 1.0, 0x02, 0x02),
        (1.0, 0.0, 0x04, 0x04),
        (huge, 0.5, 0x08, 0x28),
        (tiny, 2.0, 0x10, 0x30),
        (1.0, 1.0_f32, 0x20, 0x20_u32),
    ] {
        for (cr4, vector) in [(OSFXSR | OSXMMEXCPT, 19), (OSFXSR, INVALID_OPCODE)] {
            for mut rig in with_sse(listing) {
                let mxcsr = 0x1F80 & !(mask << 7_u32);
                rig.cpu().set_control(4, cr4);
                rig.poke(0x2000, &[1.0, dividend, 1.0, 1.0, 3.0, divisor, 1.0, 1.0].map(f32::to_le_bytes).concat());
                rig.poke(0x2020, &u32::to_le_bytes(mxcsr));
                assert_eq!(rig.run_to_interrupt(), Some((vector, 10)));
                let state = rig.cpu().vector_state();
                assert_eq!((state.mxcsr, state.xmm[0].to_le_bytes()), (mxcsr | flags, rig.peek(0x2000)));
            }
        }
    }
}

#[test]
fn mmx_shares_the_registers_of_the_x87_in_each_of_its_forms() {
    let listing = code(
        "D9 EB  0F 6F C7  0F 6F 0E 00 20  ; fldpi; movq mm0, mm7; movq mm1, [2000h]
         B9 40 00  DF E0  E2 FC  F4       ; mov cx, 64; again: fnstsw ax; loop again; hlt
         0F 7F 0E 08 20  0F 77  D9 E8     ; movq [2008h], mm1; emms; fld1",
    );
    for (&engine, fpu) in engines().iter().flat_map(|engine| [FpuMode::Auto, FpuMode::Fast].map(|fpu| (engine, fpu))) {
        let mut rig = Rig::new(Model::I586, fpu, engine);
        rig.load(&listing);
        rig.poke(0x2000, b"any bits");
        let (full, registers) = (rig.run().fpu_state(), rig.cpu().vector_state().mmx);
        assert_eq!(
            (full.stack[1], rig.cpu().ax(), registers[0] >> 16),
            (Some(*b"any bits\xFF\xFF"), 0, 0xC90F_DAA2_2168)
        );
        rig.cpu().set_halted(false);
        let after = rig.run().fpu_state();
        assert_eq!((after.stack.iter().flatten().count(), after.status, &rig.peek(0x2008)), (1, 0x3800, b"any bits"));
    }
}

#[test]
fn mmx_waits_for_an_x87_error_and_sse_does_not() {
    // fldcw [2000h]; fldz; fdiv st0; xorps; paddb
    for mut rig in with_sse(&format!("D9 2E 00 20 D9 EE D8 F0 {XORPS} {PADDB}")) {
        rig.cpu().set_control(0, NUMERIC_ERROR);
        assert_eq!(rig.run_to_interrupt(), Some((16, 11)));
    }
}

#[test]
fn saving_and_restoring_the_state_keeps_the_x87_fast() {
    for &engine in engines() {
        let mut rig = Rig::new(Model::Pentium4, FpuMode::Fast, engine);
        // fldpi; fxsave [2000h]; fninit; fxrstor [2000h]
        rig.load(&code("D9 EB 0F AE 06 00 20 F4 DB E3 0F AE 0E 00 20"));
        rig.poke(0x2000, &[0x55; 512]);
        let before = rig.run().fpu_state();
        rig.cpu().set_halted(false);
        assert_eq!((rig.run().fpu_state(), before.exact), (before, false));
        assert_eq!((rig.peek(0x201C), rig.peek(0x2120)), ([0xFF, 0xFF, 0, 0], [0x55; 224]));
    }
}
