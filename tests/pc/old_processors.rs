//! What only the systems of the 286, the 386 and the 486 use: LOADALL, the test registers, and leaving by a reset.

use jitdos::Status;
use jitdos::jit::Reg::{Ax, Bx, Cx, Di};
use jitdos::jit::{Compilation, Model, Seg, SegOff};

use crate::support::{ENGINES, Pc, SEGMENT, config};
use crate::systems::{booted_with, numbered};

const LOADALL: [u8; 2] = [0x0F, 0x05];

fn booted(model: Model, engine: Compilation) -> Pc {
    let mut config = config(engine);
    config.engine.model = model;
    booted_with(config, vec![numbered(2880)]).0
}

/// LOADALL's table, which goes on at offset 102h with AX=1234h, DI=5678h and the base of DS at 1 MiB and 64 KiB.
fn table(status_word: u16, level: u16) -> Vec<u8> {
    let cache = |base: u32, rights: u16| [base as u16, (rights | level << 5) << 8 | (base >> 16) as u16, 0xFFFF];
    let parts: [&[u16]; 9] = [
        &[0, 0, 0, status_word, 0, 0, 0, 0, 0, 0, 0],
        &[0, 0x0202, 0x102, 0, 0x20, 0, SEGMENT, 0], // TR, the flags, IP, LDTR, DS, SS, CS and ES
        &[0x5678, 0, 0, 0x6000, 0, 0, 0, 0x1234],
        &cache(0, 0x93),
        &cache(u32::from(SEGMENT) * 16, 0x9B),
        &cache(0, 0x93),
        &cache(0x11_0000, 0x93),
        &[0; 6],
        &[0, 0, 0x3FF, 0, 0, 0],
    ];
    parts.concat().iter().flat_map(|word| word.to_le_bytes()).collect()
}

#[test]
fn loadall_reaches_extended_memory_from_real_mode() {
    for engine in ENGINES {
        let mut pc = booted(Model::I286, engine);
        pc.machine.engine_mut().memory_mut().set_a20(true);
        pc.write(SegOff::new(0x80, 0), &table(0, 0));
        let cpu = pc.execute(&[&LOADALL[..], &[0x89, 0x05]].concat()); // mov [di], ax
        assert_eq!((cpu.ds(), cpu.sp(), cpu.is_protected()), (0x20, 0x6000, false));
        assert_eq!(pc.machine.engine().memory().read_u16(0x11_5678), 0x1234);
    }
}

#[test]
fn loadall_enters_protected_mode_at_the_level_of_its_stack() {
    let mut pc = booted(Model::I286, Compilation::Never);
    pc.write(SegOff::new(0x80, 0), &table(1, 3));
    pc.begin(&[&LOADALL[..], &[0xEB, 0xFE]].concat());
    pc.wait_ms(1);
    let cpu = pc.cpu();
    assert_eq!((cpu.is_protected(), cpu.privilege(), cpu.segment(Seg::Ds).base), (true, 3, 0x11_0000));
}

#[test]
fn loadall_and_the_test_registers_are_invalid_on_other_processors() {
    let (to_tr3, to_tr6) = ([0x0F, 0x26, 0xD8], [0x0F, 0x26, 0xF0]);
    for (model, code) in [(Model::I386, &LOADALL[..]), (Model::I386, &to_tr3), (Model::I586, &to_tr6)] {
        let mut pc = booted(model, Compilation::Never);
        pc.begin(code);
        assert!(matches!(pc.run_ms(1), Status::Faulted(_)));
        assert_eq!(pc.cpu().last_fault().unwrap().vector, 6);
    }
}

#[test]
fn the_test_registers_keep_what_is_written_and_a_look_up_misses() {
    for (model, engine) in [Model::I386, Model::I486].into_iter().zip(ENGINES) {
        let mut pc = booted(model, engine);
        pc.set(&[(Ax, 0x5010), (Bx, 0x7001)]);
        // mov tr7, eax; mov ecx, tr7; mov tr6, ebx; mov edi, tr7
        let cpu = pc.execute(&[0x0F, 0x26, 0xF8, 0x0F, 0x24, 0xF9, 0x0F, 0x26, 0xF3, 0x0F, 0x24, 0xFF]);
        assert_eq!((cpu.reg(Cx), cpu.reg(Di)), (0x5010, 0x5000));
    }
}

#[test]
fn shutdown_code_9_returns_as_from_a_block_move() {
    let mut pc = booted(Model::I286, Compilation::Never);
    pc.out(0x70, &[0x0F]);
    pc.out(0x71, &[9]);
    pc.out(0x80, &[2]);
    pc.set(&[(Ax, 0x8700), (Bx, 0x1234)]);
    let cpu = pc.execute(&[
        0x9C, 0x0E, 0x68, 0x14, 0x01, // pushf; push cs; push back
        0x60, 0x06, 0x1E, // pusha; push es; push ds
        0x89, 0x26, 0x67, 0x04, // mov [467h], sp
        0xB0, 0xFE, 0xE6, 0x64, // reset
        0xEB, 0xFE, 0x90, 0x90,
    ]);
    assert_eq!((cpu.ax(), cpu.bx(), cpu.sp()), (0x0200, 0x1234, 0x6F00));
    assert!(pc.carry());
}

#[test]
fn a_286_is_told_only_of_the_memory_that_it_can_reach() {
    let mut config = config(Compilation::Never);
    config.engine.model = Model::I286;
    config.engine.memory = 64 << 20;
    let mut pc = booted_with(config, vec![numbered(2880)]).0;
    assert_eq!(pc.int(0x15, &[(Ax, 0x8800)]).ax(), 15 << 10);
}
