//! Loading programs, and running one from another.

use jitdos::jit::Reg::{Bx, Dx};
use jitdos::jit::SegOff;
use jitdos::{Config, LoadError, Machine, Program, Status};

use crate::rig::{Answer, DATA, Dos, exits_with};
use crate::support::{ENGINES, Pc, SEGMENT};

fn psp(offset: u16) -> SegOff {
    SegOff::new(SEGMENT, offset)
}

/// An EXE file in which the word at offset 1 of the code is relocated.
fn exe(code: &[u8]) -> Vec<u8> {
    let header = [0x5A4D, 32 + code.len() as u16, 1, 1, 2, 0x20, 0x20, 0x10, 0x100, 0, 0, 0, 0x1C, 0, 1, 0];
    [header.map(u16::to_le_bytes).as_flattened(), code].concat()
}

pub fn exec(dos: &mut Dos, name: &str) -> Answer {
    let tail = DATA.offset + 14;
    dos.pc.write(DATA, [0, tail, SEGMENT, 0x5C, SEGMENT, 0x6C, SEGMENT, 0x0D00].map(u16::to_le_bytes).as_flattened());
    dos.pc.set(&[(Bx, DATA.offset)]);
    dos.with_name(0x4B00, name, 0)
}

#[test]
fn a_com_program_starts_as_under_dosbox() {
    let pc = Pc::running(&[0xC3], Config::default());
    let cpu = pc.cpu();
    let registers = [cpu.ax(), cpu.bx(), cpu.cx(), cpu.dx(), cpu.si(), cpu.di(), cpu.bp(), cpu.sp()];
    assert_eq!(registers, [0, 0, 0xFF, SEGMENT, 0x100, 0xFFFE, 0x091C, 0xFFFE]);
    assert_eq!((cpu.pc(), cpu.flags()), (psp(0x100), 0x7202));
    assert_eq!(pc.read(psp(0), 10), [0xCD, 0x20, 0xFF, 0x9F, 0x00, 0xEA, 0xFF, 0xFF, 0xAD, 0xDE]);
}

#[test]
fn the_psp_has_the_tail_both_fcbs_and_an_environment_that_ends_with_the_path() {
    let program = Program::from_bytes(vec![0xC3]).unwrap().located_at('C', "bin/tool.com").with_arguments("a.b c:*.c");
    let dos = Dos::loaded(&program, &[("bin/tool.com", &[0xC3])]);
    assert_eq!(dos.pc.read(psp(0x80), 12), b"\x0A a.b c:*.c\r");
    assert_eq!([0x5C, 0x6C].map(|fcb| dos.pc.read(psp(fcb), 12)), [b"\0A       B  ", b"\x03????????C  "]);
    let environment = String::from_utf8_lossy(dos.pc.read(SegOff::new(dos.word(psp(0x2C)), 0), 200));
    assert!(environment.contains("COMSPEC=") && environment.contains("\0\0\x01\0C:\\BIN\\TOOL.COM\0"), "{environment}");
}

#[test]
fn a_tail_of_127_characters_is_refused() {
    let load = |length| {
        let program = Program::from_bytes(vec![0xC3]).unwrap().with_arguments(&"x".repeat(length));
        Machine::new(Config::default()).load(&program)
    };
    assert_eq!((load(125), load(126)), (Ok(()), Err(LoadError::TailTooLong { length: 127 })));
}

#[test]
fn an_exe_is_relocated_and_gets_its_own_stack() {
    let mut pc = Pc::running(&exe(&[0xB8, 2, 0, 0xF4, 0xEB, 0xFD]), Config::default());
    pc.wait_ms(1);
    let (cpu, start) = (pc.cpu(), SEGMENT + 0x10);
    assert_eq!([cpu.ax(), cpu.cs(), cpu.ss(), cpu.sp(), cpu.ds()], [start + 2, start, start + 0x10, 0x100, SEGMENT]);
}

#[test]
fn a_damaged_exe_is_refused_with_the_cause() {
    let whole = exe(&[0x90; 100]);
    let error = |bytes: &[u8]| Program::from_bytes(bytes.to_vec()).unwrap_err();
    assert_eq!(error(&whole[..80]), LoadError::Truncated { length: 80, expected: 132 });
    for (field, value) in [(6, 0xFFu8), (8, 0xFF)] {
        let mut damaged = whole.clone();
        damaged[field] = value;
        assert!(matches!(error(&damaged), LoadError::Inconsistent(_) | LoadError::Truncated { .. }), "{field}");
    }
}

#[test]
fn a_child_gives_its_status_and_its_memory_back() {
    let mut dos = Dos::with_files(&[("child.com", &exits_with(9))]);
    assert_eq!(exec(&mut dos, "CHILD.COM"), Err(8));
    dos.shrink();
    assert_eq!(exec(&mut dos, "NONE.COM"), Err(2));
    exec(&mut dos, "CHILD.COM").unwrap();
    assert_eq!(dos.al(0x4D00, &[]), 9);
    assert_eq!(dos.call(0x4800, &[(Bx, 0x8000)]), Ok(SEGMENT + 0x1001));
}

#[test]
fn a_resident_program_stays_to_serve_its_vector() {
    // mov ax, 2560h; mov dx, handler; int 21h; mov dx, 120h; int 27h; handler: mov al, 42; iret
    let resident = [0xB8, 0x60, 0x25, 0xBA, 0x0D, 0x01, 0xCD, 0x21, 0xBA, 0x20, 0x01, 0xCD, 0x27, 0xB0, 42, 0xCF];
    let mut dos = Dos::with_files(&[("tsr.com", &resident), ("other.com", &[&exits_with(0)[..], &[0; 99]].concat())]);
    dos.shrink();
    exec(&mut dos, "TSR.COM").unwrap();
    dos.al(0x4D00, &[]);
    assert_eq!(dos.pc.cpu().ah(), 3);
    exec(&mut dos, "OTHER.COM").unwrap();
    assert_eq!(dos.pc.int(0x60, &[]).al(), 42);
}

#[test]
fn an_overlay_replaces_code_that_was_compiled() {
    for engine in ENGINES {
        // mov ax, seg start; inc ax or dec ax; retf
        let (one, two) = (exe(&[0xB8, 0, 0, 0x40, 0xCB]), exe(&[0xB8, 0, 0, 0x48, 0xCB]));
        let mut dos = Dos::new(&[("one.ovl", &one), ("two.ovl", &two)], b"", engine);
        for (name, expected) in [("ONE.OVL", 0x1235), ("TWO.OVL", 0x1233), ("ONE.OVL", 0x1235)] {
            dos.pc.write(DATA, &[0x00, 0x50, 0x34, 0x12]);
            dos.pc.set(&[(Bx, DATA.offset)]);
            dos.with_name(0x4B03, name, 0).unwrap();
            assert_eq!(dos.pc.execute(&[0x9A, 0, 0, 0x00, 0x50]).ax(), expected);
        }
    }
}

#[test]
fn a_program_that_runs_itself_is_stopped_after_32_descendants() {
    let program = [
        &[0xBC, 0x00, 0x02, 0xB4, 0x4A, 0xBB, 0x20, 0x00, 0xCD, 0x21][..], // move the stack down, and shrink
        &[0xB8, 0x00, 0x4B, 0xBA, 0x20, 0x01, 0xBB, 0x28, 0x01, 0xCD, 0x21], // run SELF.COM
        &[0xB4, 0x4D, 0xCD, 0x21, 0x40, 0xB4, 0x4C, 0xCD, 0x21, 0, 0],     // end with the child's status plus one
        b"SELF.COM",
        &[0; 14],
    ]
    .concat();
    let mut dos = Dos::loaded(&Program::from_bytes(program.clone()).unwrap(), &[("self.com", &program)]);
    assert_eq!(dos.finish(), Status::Exited(1 + 32));
}

#[test]
fn a_critical_error_asks_the_programs_handler() {
    let mut dos = Dos::with_files(&[]);
    dos.pc.write(DATA, &exits_with(24));
    dos.al(0x2524, &[(Dx, DATA.offset)]);
    dos.pc.begin(&[0xB4, 0x03, 0xCD, 0x21]);
    assert_eq!(dos.finish(), Status::Exited(24));
}

#[test]
fn int_20h_from_a_copied_psp_goes_to_that_psps_exit_address() {
    let program = [
        &[0xB8, 0x22, 0x25, 0xBA, 0x14, 0x01, 0xCD, 0x21][..], // point INT 22h at the last line
        &[0xB4, 0x26, 0xBA, 0x00, 0x50, 0xCD, 0x21],           // copy the PSP to 5000h
        &[0xEA, 0x00, 0x00, 0x00, 0x50],                       // jump to the copy's INT 20h
        &exits_with(7),
    ];
    assert_eq!(Dos::loaded(&Program::from_bytes(program.concat()).unwrap(), &[]).finish(), Status::Exited(7));
}
