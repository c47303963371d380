//! The x87 after it has been busy for long, and how it reports errors.

use jitdos_jit::{FpuMode, Model};

use crate::rig::{ORIGIN, Rig, code, engines};

/// Runs `body` 1,000 times for each of so many `thousands`, with three x87 instructions of its own at each turn.
fn crunching(thousands: u16, body: &str) -> String {
    let ([low, high], length) = (thousands.to_le_bytes(), code(body).len() as u8);
    format!(
        "BA {low:02X} {high:02X}  B9 E8 03  ; mov dx, thousands; outer: mov cx, 1000
         D9 E8 D8 C0 DD D8                  ; inner: fld1; fadd st0; fstp st0
         {body}
         E2 {:02X}  4A 75 {:02X}            ; loop inner; dec dx; jnz outer
        ",
        (length + 8).wrapping_neg(),
        (length + 14).wrapping_neg(),
    )
}

/// Rigs in these modes that have run 300,000 x87 instructions, and are about to run `listing`.
fn after_crunching(modes: &'static [FpuMode], listing: &str) -> impl Iterator<Item = Rig> + use<> {
    let program = code(listing);
    modes.iter().flat_map(|&mode| engines().iter().map(move |&engine| (mode, engine))).map(move |(mode, engine)| {
        println!("{mode:?}, {engine:?}");
        let mut rig = Rig::new(Model::I686, mode, engine);
        rig.load(&code(&crunching(100, "")));
        assert_eq!(rig.run().fpu_state().exact, mode != FpuMode::Fast);
        rig.load(&program);
        rig
    })
}

const AUTO: &[FpuMode] = &[FpuMode::Auto];
const FAST: &[FpuMode] = &[FpuMode::Fast];
const BOTH: &[FpuMode] = &[FpuMode::Auto, FpuMode::Fast];
const A_THIRD: &str = "D9 E8 D9 E8 D8 C0 D8 C1 DE F9 DB 3E 00 20 ; 1 / (1 + 1 + 1); fstp tword [2000h]\n";
const EXACT_THIRD: [u8; 10] = [0xAB, 0xAA, 0xAA, 0xAA, 0xAA, 0xAA, 0xAA, 0xAA, 0xFD, 0x3F];

#[test]
fn a_program_gets_every_digit_and_flag_however_much_it_has_computed() {
    for mut rig in after_crunching(AUTO, &crunching(100, A_THIRD)) {
        assert_eq!(rig.run().fpu_state().status, 0x0020);
        assert_eq!(rig.peek(0x2000), EXACT_THIRD);
    }
}

#[test]
fn products_keep_the_whole_range_of_exponents_at_every_precision() {
    let body = "DD 06 08 20  D8 C8  DC 36 10 20  DD 1E 18 20 ; fld [2008h]; fmul st0; fdiv [2010h]; fstp [2018h]";
    for control in [0x027F_u16, 0x037F, 0x1332] {
        for mut rig in after_crunching(AUTO, &format!("D9 2E 00 20 ; fldcw [2000h]\n{}", crunching(1, body))) {
            rig.poke(0x2000, &control.to_le_bytes());
            rig.poke(0x2008, [-700, -900].map(|power| 2_f64.powi(power).to_le_bytes()).as_flattened());
            rig.run();
            assert_eq!(f64::from_le_bytes(rig.peek(0x2018)), 2_f64.powi(-500));
        }
    }
}

#[test]
fn quadwords_are_copied_whole_even_across_a_task_switch() {
    let listing = "DF 2E 00 20  DF 2E 08 20  D9 C9  ; fild qword [2000h]; fild qword [2008h]; fxch
                   DD 36 00 30  DD 26 00 30  F4     ; fnsave [3000h]; frstor [3000h]; hlt
                   DF 3E 10 20  DF 3E 18 20         ; fistp qword [2010h]; fistp qword [2018h]";
    for pair in [[i64::MAX, i64::MAX - 1], [i64::MIN, -1], [0x7FF0_0000_0000_0001, 0], [-(1 << 53) - 1, 5]] {
        for mut rig in after_crunching(BOTH, listing) {
            let bytes = pair.map(i64::to_le_bytes).concat();
            rig.poke(0x2000, &bytes);
            rig.run().set_halted(false);
            rig.run();
            assert_eq!(rig.peek::<16>(0x2010), *bytes);
        }
    }
}

#[test]
fn overflow_and_invalid_operations_are_flagged() {
    for (listing, flags) in [
        ("DD 06 00 20 D9 1E 10 20 ; fld qword [2000h]; fstp dword [2010h]", 0x28),
        ("DD 06 00 20 DF 1E 10 20 ; fld qword [2000h]; fistp word [2010h]", 0x01),
        ("D9 E8 D9 E0 D9 FA       ; fld1; fchs; fsqrt", 0x01),
        ("D9 E8 D9 EE DE F9       ; fld1; fldz; fdivp", 0x04),
    ] {
        for mut rig in after_crunching(BOTH, listing) {
            rig.poke(0x2000, &1e200_f64.to_le_bytes());
            assert_eq!(rig.run().fpu_state().status & 0xFF, flags, "{listing}");
        }
    }
}

#[test]
fn unmasking_errors_as_compilers_do_keeps_the_fast_form() {
    for control in [0x1332_u16, 0x1330, 0x1322] {
        for mut rig in after_crunching(FAST, &("D9 2E 00 20 ; fldcw [2000h]\n".to_owned() + &crunching(1, ""))) {
            rig.poke(0x2000, &control.to_le_bytes());
            assert!(!rig.run().fpu_state().exact);
        }
    }
}

#[test]
fn a_loop_that_keeps_changing_precision_rounds_each_step_as_it_says() {
    let body = "D9 2E 00 20  D9 E8  DE 36 04 20  ; fldcw [2000h]; fld1; fidiv word [2004h]
                D9 2E 02 20  DE 36 04 20         ; fldcw [2002h]; fidiv word [2004h]
                DD 1E 08 20                      ; fstp qword [2008h]";
    for mut rig in after_crunching(BOTH, &crunching(1, body)) {
        rig.poke(0x2000, &[0x0C7F_u16, 0x027F, 3].map(u16::to_le_bytes).concat());
        rig.run();
        let third_cut_short = f32::from_bits(0x3EAA_AAAA);
        assert_eq!(f64::from_le_bytes(rig.peek(0x2008)), f64::from(third_cut_short) / 3.0);
    }
}

/// With errors unmasked as Turbo Pascal has them, each leaves two operands on the stack and then waits.
const ERRORS: [(&str, u16); 4] = [
    ("D9 E8 D9 EE DE F9       ; fld1; fldz; fdivp", 0x04),
    ("D9 EE D9 EE DE F9       ; fldz; fldz; fdivp", 0x01),
    ("D9 E8 D9 E0 D9 C0 D9 FA ; fld1; fchs; fld st0; fsqrt", 0x01),
    ("D9 E8 DD 06 08 20 D9 1E 10 20 ; fld1; fld qword [2008h]; fstp dword [2010h]", 0x08),
];

fn about_to_err(error: &str, then: &str) -> impl Iterator<Item = Rig> + use<> {
    after_crunching(BOTH, &format!("DB E2 D9 2E 00 20 ; fnclex; fldcw [2000h]\n{error}\n{then}")).map(|mut rig| {
        rig.poke(0x2000, &0x1332_u16.to_le_bytes());
        rig.poke(0x2008, &1e200_f64.to_le_bytes());
        rig
    })
}

#[test]
fn an_unmasked_error_leaves_its_operands_and_tells_the_bus_once() {
    for (error, flag) in ERRORS {
        for mut rig in about_to_err(error, "9B D9 C9 9B ; fwait; fxch; fwait") {
            assert_eq!(rig.run_to_interrupt(), None);
            assert_eq!((rig.cpu().fpu_state().status, rig.board.float_errors), (0xB080 | flag, 1), "{error}");
            assert_eq!(rig.peek(0x2010), [0; 4]);
        }
    }
}

#[test]
fn with_cr0_ne_the_next_instruction_that_waits_raises_the_error() {
    const NUMERIC_ERROR: u32 = 0x30;
    for (waiting, (error, _)) in ["9B", "D9 E8", "D9 2E 00 20", "DD D8"].into_iter().zip(ERRORS) {
        for mut rig in about_to_err(error, &format!("DF E0 D9 3E 20 20 {waiting} ; fnstsw ax; fnstcw [2020h]")) {
            rig.cpu().set_control(0, NUMERIC_ERROR);
            let place = 12 + code(error).len() as u16;
            assert_eq!((rig.run_to_interrupt(), rig.board.float_errors), (Some((16, place)), 0), "{waiting}");
            rig.load(&code("D9 36 00 30 DB E2 9B ; fnstenv [3000h]; fnclex; fwait"));
            assert_eq!(rig.run_to_interrupt(), None);
            let culprit = ORIGIN.offset + place - if waiting == "DD D8" { 10 } else { 8 };
            assert_eq!(rig.peek(0x3006), culprit.to_le_bytes());
        }
    }
}
