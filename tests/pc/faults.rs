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
fn an_unsupported_call_is_reported_once() {
    let mut pc = Pc::new();
    for _ in 0..2 {
        pc.int(0x10, &[(Ax, 0x0077)]);
    }
    assert_eq!(pc.machine.take_warnings(), ["video mode 77h is not supported"]);
}

#[test]
fn a_probe_for_what_is_not_there_gets_no_answer_and_prints_nothing() {
    let mut pc = Pc::new();
    for (vector, ax) in [(0x10, 0x6F00), (0x10, 0x12FF), (0x10, 0x4FDD), (0x16, 0xFF80), (0x1A, 0x8000), (0x33, 0x266C)]
    {
        assert_eq!(pc.int(vector, &[(Ax, ax)]).ax(), ax);
    }
    assert_eq!((pc.int(0x15, &[(Ax, 0x7700)]).ah(), pc.carry()), (0x86, true));
    assert_eq!(pc.machine.take_warnings(), [""; 0]);
}

#[test]
fn the_vectors_that_drivers_search_are_free() {
    assert_eq!(Pc::new().read(jitdos::jit::SegOff::new(0, 0x80 * 4), 0x100), [0; 0x100]);
}
