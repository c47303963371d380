//! What Windows 3 asks of DOS. The tests play Windows's part.

use jitdos::jit::Reg::{Ax, Bx, Cx, Di, Dx};
use jitdos::jit::{Compilation, SegOff};

use crate::process::exec;
use crate::rig::{DATA, Dos};
use crate::support::{self, Pc, SEGMENT};

const ENHANCED: u16 = 0;
const STANDARD: u16 = 1;

fn start(dos: &mut Dos, mode: u16, version: u16) {
    dos.pc.int(0x2F, &[(Ax, 0x1605), (Bx, 0), (Cx, 0), (Dx, mode), (Di, version)]);
}

/// Where DOS wants the number of the virtual machine.
fn machine_number(dos: &mut Dos) -> SegOff {
    let cpu = dos.pc.int(0x2F, &[(Ax, 0x1607), (Bx, 0x15), (Cx, 0)]);
    let table = SegOff::new(cpu.es(), cpu.bx());
    SegOff::new(table.segment, dos.word(table.plus(8)))
}

fn xms_entry(dos: &mut Dos) -> SegOff {
    let cpu = dos.pc.int(0x2F, &[(Ax, 0x4310)]);
    SegOff::new(cpu.es(), cpu.bx())
}

fn far_to(opcode: u8, target: SegOff) -> Vec<u8> {
    [&[opcode][..], &target.offset.to_le_bytes(), &target.segment.to_le_bytes()].concat()
}

fn call_xms(dos: &mut Dos, ax: u16) -> u16 {
    let entry = xms_entry(dos);
    dos.pc.set(&[(Ax, ax)]);
    dos.pc.execute(&far_to(0x9A, entry)).ax()
}

#[test]
fn the_dpmi_host_stands_aside_until_windows_ends() {
    let mut dos = Dos::with_files(&[]);
    start(&mut dos, STANDARD, 0x030A);
    assert_eq!(dos.pc.int(0x2F, &[(Ax, 0x1687)]).ax(), 0x1687);
    dos.pc.int(0x2F, &[(Ax, 0x1606), (Dx, STANDARD)]);
    assert_eq!(dos.pc.int(0x2F, &[(Ax, 0x1687)]).ax(), 0);
}

#[test]
fn windows_3_0_is_offered_only_the_first_16_mib() {
    for (version, kib) in [(0x0300, 16 * 1024 - 1088), (0x030A, 0x7FFF)] {
        let mut config = support::config(Compilation::Never);
        config.engine.memory = 64 << 20;
        let mut dos = Dos { pc: Pc::with_config(config), ..Dos::with_files(&[]) };
        start(&mut dos, STANDARD, version);
        assert_eq!(call_xms(&mut dos, 0x0800), kib);
    }
}

#[test]
fn a_driver_has_nothing_to_copy_for_each_virtual_machine() {
    let mut dos = Dos::with_files(&[]);
    start(&mut dos, ENHANCED, 0x0300);
    let cpu = dos.pc.int(0x2F, &[(Ax, 0x1607), (Bx, 0x15), (Cx, 5)]);
    assert_eq!([cpu.dx(), cpu.ax(), cpu.bx(), cpu.cx()], [0xA2AB, 0xB97C, 0, 0]);
}

#[test]
fn another_driver_can_hook_xms() {
    let mut dos = Dos::with_files(&[]);
    let entry = xms_entry(&mut dos);
    dos.pc.write(DATA, &[0xB8, 0x34, 0x12, 0xCB]); // mov ax, 1234h; retf
    dos.pc.write(entry, &far_to(0xEA, DATA));
    assert_eq!(call_xms(&mut dos, 0), 0x1234);
}

#[test]
fn the_memory_manager_tells_windows_where_its_page_frame_is() {
    let mut dos = Dos::with_files(&[]);
    let handle = dos.open("EMMXXXX0", 0).unwrap();
    assert_ne!(dos.call(0x4400, &[(Bx, handle)]).unwrap() & 0x4000, 0);
    dos.pc.write(DATA, &[1]);
    assert_eq!(dos.call(0x4402, &[(Bx, handle), (Cx, 6), (Dx, DATA.offset)]), Ok(6));
    let memory = dos.pc.machine.engine().memory();
    let frames = memory.read_u32(DATA.linear()) + 0x0A;
    let in_page_frame: Vec<_> = (0..64).filter(|frame| memory.read_u8(frames + 6 * frame) == 3).collect();
    assert_eq!(in_page_frame, [0x38, 0x39, 0x3A, 0x3B]);
}

#[test]
fn each_virtual_machine_has_its_own_directory_and_its_files_end_with_it() {
    let mut dos = Dos::with_files(&[("one/a", b""), ("two/b", b"")]);
    start(&mut dos, ENHANCED, 0x030A);
    let items = dos.far(SegOff::new(dos.pc.cpu().es(), dos.pc.cpu().bx()).plus(0x0E));
    let (instance, number) = (dos.far(items), machine_number(&mut dos));
    let size = dos.word(items.plus(4)).into();
    let fresh = dos.pc.read(instance, size).to_vec();
    let begin = |dos: &mut Dos, machine| {
        dos.pc.write(instance, &fresh);
        dos.pc.write(number, &[machine]);
    };

    begin(&mut dos, 1);
    dos.with_name(0x3B00, "\\one", 0).unwrap();
    let system = dos.pc.read(instance, size).to_vec();
    begin(&mut dos, 2);
    dos.with_name(0x3B00, "\\two", 0).unwrap();
    dos.open("b", 0x12).unwrap();
    let second = dos.pc.read(instance, size).to_vec();
    let state = dos.pc.machine.save_state().unwrap();
    dos.pc.machine.load_state(&state).unwrap();

    dos.pc.write(instance, &system);
    assert_eq!(dos.current_directory(), "ONE");
    assert!(dos.open("\\two\\b", 0).is_err());
    dos.pc.write(instance, &second);
    assert_eq!(dos.current_directory(), "TWO");
    begin(&mut dos, 2);
    assert!(dos.open("\\two\\b", 0).is_ok());
}

#[test]
fn an_idle_windows_rests_until_the_next_interrupt() {
    let mut dos = Dos::with_files(&[]);
    start(&mut dos, ENHANCED, 0x030A);
    // again: mov ax, 1607h; mov bx, 18h; int 2Fh; inc si; jmp again
    dos.pc.begin(&[0xB8, 0x07, 0x16, 0xBB, 0x18, 0x00, 0xCD, 0x2F, 0x46, 0xEB, 0xF5]);
    dos.pc.cpu_mut().set_si(0);
    dos.pc.wait_ms(1000);
    assert!((17..=20).contains(&dos.pc.cpu().si()), "{} turns", dos.pc.cpu().si());
}

#[test]
fn a_child_does_not_get_back_the_nested_task_flag_that_its_parent_has_cleared() {
    // pushf; pop ax; mov al, ah; mov ah, 4Ch; int 21h
    let mut dos = Dos::with_files(&[("flags.com", &[0x9C, 0x58, 0x88, 0xE0, 0xB4, 0x4C, 0xCD, 0x21])]);
    dos.shrink();
    dos.pc.cpu_mut().set_flags(0x3202);
    dos.pc.cpu_mut().set_es(SEGMENT);
    exec(&mut dos, "flags.com").unwrap();
    assert_eq!(dos.call(0x4D00, &[]), Ok(0x32));
}
