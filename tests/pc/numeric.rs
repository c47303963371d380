//! How the PC answers the x87's errors, and MMX and SSE instructions that cannot run.

use jitdos::Status;
use jitdos::jit::Model;

use crate::support::{self, ENGINES, Pc};

fn outcomes(model: Model, program: &[u8]) -> impl Iterator<Item = Status> {
    ENGINES.into_iter().map(move |engine| {
        let mut config = support::config(engine);
        config.engine.model = model;
        Pc::running(program, config).run_ms(100)
    })
}

#[test]
fn an_unmasked_x87_error_reaches_the_nmi_handler_through_irq_13_each_time() {
    #[rustfmt::skip]
    let program = [
        0xB8, 0x02, 0x25, 0xBA, 0x21, 0x01, 0xCD, 0x21, // mov ax, 2502h; mov dx, handler; int 21h
        0xD9, 0x2E, 0x26, 0x01,                         // fldcw [control]
        0xB9, 0x03, 0x00, 0x31, 0xDB,                   // mov cx, 3; xor bx, bx
        0xD9, 0xEE, 0xD8, 0xF0, 0x9B, 0xDD, 0xD8,       // again: fldz; fdiv st0; fwait; fstp st0
        0xE2, 0xF7, 0x93, 0xB4, 0x4C, 0xCD, 0x21,       // loop again; xchg ax, bx; mov ah, 4Ch; int 21h
        0x90, 0x90,
        0x43, 0xDB, 0xE2, 0xCF, 0x90,                   // handler: inc bx; fnclex; iret
        0x32, 0x13,                                     // control
    ];
    outcomes(Model::Pentium4, &program).for_each(|status| assert_eq!(status, Status::Exited(3)));
}

#[test]
fn a_program_may_use_sse_without_turning_it_on() {
    // mov eax, 49; cvtsi2ss xmm0, eax; sqrtss xmm0, xmm0; cvtss2si eax, xmm0; mov ah, 4Ch; int 21h
    let program = b"\x66\xB8\x31\0\0\0\xF3\x0F\x2A\xC0\xF3\x0F\x51\xC0\xF3\x0F\x2D\xC0\xB4\x4C\xCD\x21";
    outcomes(Model::Pentium4, program).for_each(|status| assert_eq!(status, Status::Exited(7)));
}

#[test]
fn a_vector_instruction_that_cannot_run_says_why() {
    let faults: [(Model, &[u8], &str); 4] = [
        (Model::I686, &[0x0F, 0x77], "MMX instructions need --cpu 586 or pentium4, at 0192:0100"),
        (Model::I586, &[0x0F, 0x57, 0xC0], "SSE instructions need --cpu pentium4, at 0192:0100"),
        (Model::Pentium4, &[0xF2, 0x0F, 0x7C, 0xC0], "instructions after SSE2 are not supported, at 0192:0100"),
        (Model::Pentium4, &[0x0F, 0x28, 0x06, 0x01, 0x00], "not aligned to 16 bytes"),
    ];
    for (model, program, message) in faults {
        for status in outcomes(model, program) {
            assert!(matches!(&status, Status::Faulted(fault) if fault.to_string().contains(message)), "{status:?}");
        }
    }
}
