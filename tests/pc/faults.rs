//! What is said when a program cannot go on, or asks for what is not there.

use jitdos::Status;
use jitdos::jit::Reg::Ax;

use crate::support::{self, ENGINES, Pc};

#[test]
fn a_fault_names_its_cause_place_and_instruction() {
    let faults: [(&[u8], [&str; 2]); 4] = [
        (&[0x90, 0xF6, 0xF3], ["divide error, at 0192:0101", "div bl"]),
        (&[0x0F, 0x0B], ["invalid opcode, at 0192:0100", "ud2"]),
        (&[0xFA, 0xF4], ["halted with interrupts off, at 0192:0101", "hlt"]),
        (
            &[0x40, 0x0F, 0x22, 0xC0, 0x0F, 0x0B],
            ["triple fault: no usable handler for invalid opcode, at 0192:0104", "ud2"],
        ),
    ];
    for (engine, (program, parts)) in ENGINES.into_iter().flat_map(|engine| faults.map(|fault| (engine, fault))) {
        let Status::Faulted(fault) = Pc::running(program, support::config(engine)).run_ms(100) else {
            panic!("{program:02X?} did not fault");
        };
        assert!(parts.iter().all(|part| fault.to_string().contains(part)), "{fault}");
    }
}

#[test]
fn an_unsupported_call_fails_and_is_reported_once() {
    let mut pc = Pc::new();
    for _ in 0..2 {
        assert_eq!(pc.int(0x15, &[(Ax, 0x7700)]).ah(), 0x86);
        assert!(pc.carry());
    }
    let warnings = pc.machine.take_warnings();
    assert!(matches!(&warnings[..], [only] if only.contains("INT 15h AH=77h")), "{warnings:?}");
}
