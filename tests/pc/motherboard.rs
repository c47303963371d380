//! What a system finds of the PC itself: PCI, the CMOS, the memory map, power and reset, and a ROM of its own.

use std::sync::Arc;

use jitdos::jit::Reg::{Ax, Cx, Di, Dx, Si};
use jitdos::jit::{Memory, SegOff};
use jitdos::{Config, Machine, Rom, Speed, Status};

use crate::support::Pc;
use crate::systems::{BUFFER, bare, numbered};

fn cmos(pc: &mut Pc, register: u8) -> u16 {
    pc.out(0x70, &[register]);
    pc.input(0x71).into()
}

fn memory_size(pc: &Pc) -> u32 {
    pc.machine.engine().memory().bytes().len() as u32
}

#[test]
fn pci_has_two_bridges_ide_and_a_vga_whose_memory_can_be_sized() {
    let mut pc = bare();
    let classes = [0x0000, 0x0800, 0x0900, 0x1000, 0x1800, 0x1_0000].map(|function| {
        pc.output_dword(0xCF8, 0x8000_0008 | function);
        pc.input_dword(0xCFC) >> 16
    });
    assert_eq!(classes, [0x0600, 0x0601, 0x0101, 0x0300, 0xFFFF, 0xFFFF]);
    pc.output_dword(0xCF8, 0x8000_1010);
    assert_eq!((pc.input_dword(0xCF8), pc.input_dword(0xCFC)), (0x8000_1010, 0x4000_0008));
    pc.output_dword(0xCFC, u32::MAX);
    assert_eq!(pc.input_dword(0xCFC), 0xFF00_0008);
}

#[test]
fn the_pci_bios_finds_a_device_and_reads_it() {
    let mut pc = bare();
    assert_eq!(pc.int(0x1A, &[(Ax, 0xB101)]).reg(Dx).to_le_bytes(), *b"PCI ");
    assert_eq!(pc.int(0x1A, &[(Ax, 0xB102), (Cx, 0x7010), (Dx, 0x8086), (Si, 0)]).bx(), 9);
    assert_eq!(pc.int(0x1A, &[(Ax, 0xB109), (Di, 0x0A)]).cx(), 0x0101);
    assert_eq!((pc.int(0x1A, &[(Ax, 0xB102), (Cx, 0x7010), (Si, 1)]).ah(), pc.carry()), (0x86, true));
}

#[test]
fn the_cmos_names_the_floppy_and_the_memory_under_a_right_checksum() {
    let mut pc = bare();
    let sum: u16 = (0x10..0x2E).map(|register| cmos(&mut pc, register)).sum();
    assert_eq!(cmos(&mut pc, 0x2E) << 8 | cmos(&mut pc, 0x2F), sum);
    assert_eq!(cmos(&mut pc, 0x10), 0x40);
    assert_eq!(u32::from(cmos(&mut pc, 0x31) << 8 | cmos(&mut pc, 0x30)), memory_size(&pc) / 1024 - 1024);
}

#[test]
fn the_memory_map_and_the_older_calls_agree() {
    let (mut pc, mut map) = (bare(), Vec::new());
    let extended = memory_size(&pc) - (1 << 20);
    while map.is_empty() || pc.cpu().bx() != 0 {
        pc.cpu_mut().set_reg(Dx, 0x534D_4150);
        assert_eq!(pc.int(0x15, &[(Ax, 0xE820), (Cx, 24), (Di, BUFFER.offset)]).reg(Ax), 0x534D_4150);
        map.push([0, 8, 16].map(|field| pc.machine.engine().memory().read_u32(BUFFER.linear() + field)));
    }
    assert_eq!(map, [[0, 0xA_0000, 1], [0xF_0000, 0x1_0000, 2], [0x10_0000, extended, 1]]);
    let cpu = pc.int(0x15, &[(Ax, 0xE801)]);
    assert_eq!((u32::from(cpu.ax()) << 10) + (u32::from(cpu.bx()) << 16), extended);
    assert_eq!(u32::from(pc.int(0x15, &[(Ax, 0x8800)]).ax()) << 10, extended);
}

#[test]
fn apm_and_acpi_switch_the_pc_off() {
    let by_apm = b"\xB8\x07\x53\xBB\x01\x00\xB9\x03\x00\xCD\x15"; // AX=5307h, BX=1, CX=3; int 15h
    let by_acpi = b"\xBA\x04\x06\xB8\x00\x20\xEF"; // out 604h, 2000h
    for code in [&by_apm[..], by_acpi] {
        let mut pc = bare();
        pc.begin(code);
        assert_eq!((pc.run_ms(1), pc.machine.is_switched_off()), (Status::Exited(0), true));
    }
}

#[test]
fn the_acpi_tables_lead_to_the_port_that_switches_off() {
    let pc = bare();
    let memory = pc.machine.engine().memory();
    let checked = |start: u32, length: u32| {
        let bytes = &memory.bytes()[start as usize..][..length as usize];
        assert_eq!(bytes.iter().fold(0u8, |sum, &byte| sum.wrapping_add(byte)), 0);
        bytes
    };
    let pointer = (0xE_0000..0x10_0000).step_by(16).find(|&at| memory.bytes()[at as usize..].starts_with(b"RSD PTR "));
    checked(pointer.unwrap(), 20);
    let rsdt = memory.read_u32(pointer.unwrap() + 16);
    let fadt = memory.read_u32(rsdt + 36);
    let [_, _, dsdt] = [rsdt, fadt, memory.read_u32(fadt + 40)].map(|table| checked(table, memory.read_u32(table + 4)));
    assert_eq!(memory.read_u32(fadt + 64), 0x604);
    assert!(dsdt.windows(10).any(|bytes| bytes == b"\x08_S5_\x12\x06\x04\0\0"));
}

#[test]
fn every_kind_of_reset_boots_again_with_the_chips_set_up() {
    let resets: [&[u8]; 4] =
        [b"\xB0\xFE\xE6\x64", b"\xB0\x01\xE6\x92", b"\xBA\xF9\x0C\xB0\x06\xEE", b"\xEA\0\0\xFF\xFF"];
    for code in resets {
        let mut pc = bare();
        pc.int(0x10, &[(Ax, 0x13)]);
        pc.begin(code);
        pc.wait_ms(1);
        assert_eq!(pc.cpu().pc(), SegOff::new(0, 0x7C01));
        assert_eq!((pc.input(0x21), pc.int(0x10, &[(Ax, 0x0F00)]).al()), (0xB8, 3));
    }
}

#[test]
fn a_shutdown_code_makes_a_reset_come_back_to_the_program() {
    let mut pc = Pc::new();
    pc.out_indexed(0x70, 0x0F, 0x0A);
    pc.write(SegOff::new(0x40, 0x67), &[0x00, 0x90, 0, 0]);
    pc.write(BUFFER, b"\xB8\x2A\x4C\xCD\x21");
    pc.begin(b"\xB0\xFE\xE6\x64");
    assert_eq!(pc.run_ms(1), Status::Exited(42));
}

#[test]
fn a_rom_starts_at_the_reset_vector_and_its_post_codes_are_told() {
    // mov al, '!'; out 80h, al; out 0E9h, al; jmp $
    let rom = [&[0xFF; 0x1_FFF0][..], b"\xB0!\xE6\x80\xE6\xE9\xEB\xFE", &[0xFF; 8]].concat();
    let mut config = Config::default();
    config.rom = Some(Rom::new(rom).unwrap());
    let mut pc = Pc { machine: Machine::new(config) };
    pc.wait_ms(1);
    assert_eq!(
        (pc.machine.take_warnings(), pc.machine.take_serial_output()),
        (vec!["POST code 21h".into()], vec![b'!'])
    );
    assert!(Rom::new(vec![0; (256 << 10) + 1]).is_err());
}

#[test]
fn a_system_sets_a_mode_without_the_bios() {
    let mut pc = bare();
    for (index, value) in [(1, 800), (2, 600), (3, 32), (4, 0x41), (9, 1)] {
        pc.output_words(0x1CE, &u16::to_le_bytes(index));
        pc.output_words(0x1CF, &u16::to_le_bytes(value));
    }
    pc.output_words(0x1CE, &[0, 0]);
    assert_eq!(pc.input_words(0x1CF, 2), [0xC5, 0xB0]);
    pc.machine.engine_mut().memory_mut().write_u32(Memory::FRAME_BUFFER + 4 * (5 * 800 + 7), 0x12_3456);
    let picture = pc.picture();
    assert_eq!((picture.size(), picture.lit(), picture.at(7, 4)), ((800, 600), vec![(7, 4)], 0x12_3456));
}

#[test]
fn flat_out_a_systems_time_stamp_keeps_a_steady_rate() {
    let mut config = Config::default();
    config.speed = Speed::Max(Arc::new(|| 1_000_000_000));
    let mut pc = Pc { machine: Machine::new(config) };
    pc.machine.boot(&numbered(1)).unwrap();
    pc.wait_ms(100);
    let before = pc.machine.elapsed().as_nanos() as u32;
    let stamp = pc.execute(&[0x0F, 0x31]).reg(Ax);
    assert!((before..pc.machine.elapsed().as_nanos() as u32).contains(&stamp));
}

#[test]
fn a_system_finds_the_upper_memory_empty() {
    let (mut pc, place) = (bare(), SegOff::new(0xD000, 0));
    pc.store(place, &[0]);
    assert_eq!(pc.fetch(place), 0xFF);
}

#[test]
fn a_system_finds_video_memory_only_in_the_window_of_the_present_mode() {
    let mut pc = bare();
    let has_memory = |pc: &mut Pc| {
        [0xA000, 0xB000, 0xB800].map(|segment| {
            pc.store(SegOff::new(segment, 0), &[0x5A]);
            pc.fetch(SegOff::new(segment, 0)) == 0x5A
        })
    };
    assert_eq!(has_memory(&mut pc), [false, false, true]);
    for (mode, expected) in [(0x13, [true, false, false]), (0x07, [false, true, false]), (0x03, [false, false, true])] {
        pc.int(0x10, &[(Ax, mode)]);
        assert_eq!(has_memory(&mut pc), expected);
    }
    pc.out(0x3BF, &[1]); // a Hercules card's graphics are allowed
    assert_eq!(has_memory(&mut pc), [true; 3]);
}

#[test]
fn a_system_reads_the_switches_that_the_bios_reports() {
    let mut pc = bare();
    let switches = [0x01, 0x05, 0x09, 0x0D].map(|clock| {
        pc.out(0x3C2, &[clock]);
        pc.input(0x3C2) >> 4 & 1
    });
    assert_eq!((switches, pc.read(SegOff::new(0x40, 0x88), 1)[0] & 0xF), ([1, 0, 0, 1], 9));
}
