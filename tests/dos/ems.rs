//! The functions of EMS 4.0.

use jitdos::jit::Reg::{self, Ax, Bx, Cx, Di, Dx, Si};
use jitdos::jit::SegOff;

use crate::support::{BUFFER, ENGINES, Pc, SEGMENT, config};

const SOURCE: SegOff = SegOff::new(SEGMENT, BUFFER);
const TARGET: SegOff = SOURCE.plus(0x100);
/// The first handle that is given out.
const HANDLE: u16 = 1;

fn slot(number: u16) -> SegOff {
    SegOff::new(0xE000 + number * 0x400, 0)
}

fn ems(pc: &mut Pc, function: u16, registers: &[(Reg, u16)]) -> u8 {
    pc.set(&[(Ax, function), (Dx, HANDLE), (Si, SOURCE.offset), (Di, TARGET.offset)]);
    pc.int(0x67, registers).ah()
}

fn map(pc: &mut Pc, slot: u16, page: u16) {
    assert_eq!(ems(pc, 0x4400 + slot, &[(Bx, page)]), 0);
}

fn words(words: &[u16]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// Allocates four pages, each of which starts with its number and is mapped in the slot of that number.
fn with_pages(mut pc: Pc) -> Pc {
    assert_eq!((ems(&mut pc, 0x4300, &[(Bx, 4)]), pc.cpu().dx()), (0, HANDLE));
    for page in 0..4 {
        map(&mut pc, page, page);
        pc.store(slot(page), &[page as u8]);
    }
    pc
}

fn frame(pc: &Pc) -> [u8; 4] {
    [0, 1, 2, 3].map(|number| pc.machine.engine().memory().read_u8(slot(number).linear()))
}

#[test]
fn a_page_that_is_mapped_thrice_is_one_memory_until_it_is_not() {
    for engine in ENGINES {
        let mut pc = with_pages(Pc::with_config(config(engine)));
        map(&mut pc, 1, 0);
        map(&mut pc, 3, 0);
        pc.store(slot(1), &[7]);
        assert_eq!(frame(&pc), [7, 7, 2, 7]);
        map(&mut pc, 0, 1);
        pc.store(slot(3), &[8]);
        assert_eq!(frame(&pc), [1, 8, 2, 8]);
        assert_eq!(ems(&mut pc, 0x5100, &[(Bx, 0)]), 0);
        pc.store(slot(3), &[9]);
        assert_eq!(frame(&pc), [1, 8, 2, 9]);
    }
}

#[test]
fn code_runs_from_whichever_page_is_mapped() {
    // Each routine adds its page's number to DI 256 times. The first lies across the end of a slot.
    let routine = |page: u8| [0xB5, 1, 0x83, 0xC7, page, 0xE2, 0xFB, 0xCB]; // mov ch, 1; add di, page; loop; retf
    let (across, inside) = (slot(0).plus(0x3FFD), 0x100);
    let map_and_call = |slot: u8, page: u8, entry: SegOff| {
        // mov ax, 44xxh; mov bx, page; int 67h; call far
        [&[0xB8, slot, 0x44, 0xBB, page, 0, 0xCD, 0x67, 0x9A][..], &words(&[entry.offset, entry.segment])].concat()
    };
    for engine in ENGINES {
        let mut pc = with_pages(Pc::with_config(config(engine)));
        for page in 0..4 {
            pc.store(slot(page).plus(inside), &routine(page as u8));
            pc.store(slot(page), &routine(page as u8)[3..]);
            pc.store(slot(page).plus(0x3FFD), &routine(0)[..3]);
        }
        let mut body = Vec::new();
        let calls = [(0, 1), (0, 2), (2, 2), (2, 3), (3, 3), (0, 3)];
        for (number, page) in calls {
            body.extend(map_and_call(number, page, slot(number.into()).plus(inside)));
        }
        body.extend([map_and_call(1, 1, across), map_and_call(1, 2, across)].concat());
        body.extend([0x4D, 0x75, (-(body.len() as i8) - 3) as u8]); // dec bp; jnz
        pc.set(&[(Reg::Bp, 10), (Cx, 0), (Di, 0), (Dx, HANDLE)]);
        pc.execute(&body);
        assert_eq!(pc.cpu().di(), 10 * 256 * (14 + 3));
    }
}

#[test]
fn a_loop_reads_and_writes_the_page_that_it_has_just_mapped() {
    for engine in ENGINES {
        let mut pc = with_pages(Pc::with_config(config(engine)));
        pc.set(&[(Cx, 400), (Dx, HANDLE)]);
        pc.execute(&[
            0x06, 0x68, 0x00, 0xE0, 0x07, // push es; push E000h; pop es
            0x89, 0xCB, 0x83, 0xE3, 0x03, // mov bx, cx; and bx, 3
            0xB8, 0x00, 0x44, 0xCD, 0x67, // mov ax, 4400h; int 67h
            0x26, 0xFE, 0x06, 0x00, 0x00, // inc byte [es:0]
            0xE2, 0xEF, 0x07, // loop; pop es
        ]);
        map(&mut pc, 0, 0);
        assert_eq!(frame(&pc), [100, 101, 102, 103]);
    }
}

#[test]
fn several_pages_can_change_places_at_once() {
    let mut pc = with_pages(Pc::new());
    pc.write(SOURCE, &words(&[1, 0xE000, 0, 0xE400]));
    assert_eq!((ems(&mut pc, 0x5001, &[(Cx, 2)]), frame(&pc)), (0, [1, 0, 2, 3]));
    pc.write(SOURCE, &words(&[1, 0xE001]));
    assert_eq!(ems(&mut pc, 0x5001, &[(Cx, 1)]), 0x8B);
}

#[test]
fn a_partial_map_restores_only_its_own_slots() {
    let mut pc = with_pages(Pc::new());
    assert_eq!((ems(&mut pc, 0x4F02, &[(Bx, 1)]), pc.cpu().al()), (0, 8));
    pc.write(SOURCE, &words(&[1, 0xE400]));
    assert_eq!(ems(&mut pc, 0x4F00, &[]), 0);
    (0..4).for_each(|slot| map(&mut pc, slot, 3));
    assert_eq!((ems(&mut pc, 0x4F01, &[(Si, TARGET.offset)]), frame(&pc)), (0, [3, 1, 3, 3]));
    pc.write(SOURCE, &[0x77; 16]);
    assert_eq!([0x4F01, 0x4E01].map(|function| ems(&mut pc, function, &[])), [0xA3; 2]);
}

#[test]
fn handles_have_names_that_are_unique_and_listed() {
    let mut pc = with_pages(Pc::new());
    pc.write(SOURCE, b"OVERLAYS");
    assert_eq!([0x5401, 0x5301].map(|function| ems(&mut pc, function, &[])), [0xA0, 0]);
    assert_eq!(ems(&mut pc, 0x5301, &[(Dx, 0)]), 0xA1);
    assert_eq!((ems(&mut pc, 0x5401, &[(Dx, 9)]), pc.cpu().dx()), (0, HANDLE));
    assert_eq!((ems(&mut pc, 0x5400, &[]), pc.cpu().al()), (0, 2));
    assert_eq!(pc.read(TARGET.plus(10), 10), b"\x01\0OVERLAYS");
    assert_eq!([0, 1, 2].map(|attribute| ems(&mut pc, 0x5201, &[(Bx, attribute)])), [0, 0x91, 0x90]);
}

#[test]
fn a_call_runs_in_one_map_and_returns_to_another() {
    let mut pc = with_pages(Pc::new());
    pc.store(slot(3).plus(1), &[0xB1, 42, 0xCB]); // mov cl, 42; retf
    let list = |array: SegOff| [&[1][..], &words(&[array.offset, array.segment])].concat();
    pc.write(SOURCE, &[words(&[1, 0xE000]), list(TARGET), list(TARGET.plus(4))].concat());
    pc.write(TARGET, &words(&[3, 0, 2, 0]));
    let stack = pc.cpu().sp();
    assert_eq!(ems(&mut pc, 0x5600, &[(Cx, 0)]), 0);
    assert_eq!((pc.cpu().cl(), pc.cpu().sp(), frame(&pc)), (42, stack, [2, 1, 2, 3]));

    pc.set(&[(Ax, 0x5500), (Cx, 0)]);
    pc.execute(&[0x0E, 0x68, 0x06, 0x01, 0xCD, 0x67]); // push cs; push the address after this; int 67h
    assert_eq!((pc.cpu().ah(), pc.cpu().cl(), frame(&pc)), (0, 42, [3, 1, 2, 3]));
}

#[test]
fn moves_reach_mapped_pages_and_name_what_is_wrong_with_them() {
    let mut pc = with_pages(Pc::new());
    let mut transfer = |function, length: u16, from: (u8, u16, u16), to: (u8, u16, u16)| {
        let side = |(kind, segment, offset)| [vec![kind], words(&[HANDLE, offset, segment])].concat();
        pc.write(SOURCE, &[words(&[length, 0]), side(from), side(to)].concat());
        (ems(&mut pc, function, &[]), frame(&pc))
    };
    assert_eq!(transfer(0x5701, 1, (1, 1, 0), (1, 2, 0)), (0, [0, 2, 1, 3]));
    assert_eq!(transfer(0x5700, 1, (0, 0xEC00, 0), (1, 0, 0)), (0, [3, 2, 1, 3]));
    assert_eq!(transfer(0x5700, 0x4001, (1, 0, 0), (1, 1, 0)), (0x92, [3, 3, 2, 3]));
    let refusals = [
        (0x97, (1, 0, 1)),
        (0x94, (0, 0xE000, 1)),
        (0x93, (1, 3, 0x3FFF)),
        (0x95, (1, 1, 0x4000)),
        (0x8A, (1, 4, 0)),
        (0x98, (2, 0, 0)),
        (0xA2, (0, 0xFFFF, 15)),
    ];
    for (error, other) in refusals {
        assert_eq!(transfer(0x5701, 2, (1, 0, 0), other), (error, [3, 3, 2, 3]));
    }
}

#[test]
fn an_operating_system_keeps_a_map_and_locks_others_out() {
    let mut pc = with_pages(Pc::new());
    assert_eq!((ems(&mut pc, 0x5900, &[]), pc.read(TARGET, 10)), (0, &words(&[0x400, 0, 16, 0, 0])[..]));
    assert_eq!(ems(&mut pc, 0x4E00, &[]), 0);
    map(&mut pc, 0, 3);
    assert_eq!((ems(&mut pc, 0x5B01, &[(Bx, 0)]), frame(&pc)), (0, [0, 1, 2, 3]));
    assert_eq!((ems(&mut pc, 0x5B00, &[(Di, 0)]), pc.cpu().di()), (0, TARGET.offset));
    assert_eq!(ems(&mut pc, 0x5B01, &[(Bx, 1)]), 0x9C);

    assert_eq!(ems(&mut pc, 0x5D01, &[]), 0);
    let key = [(Bx, pc.cpu().bx()), (Cx, pc.cpu().cx())];
    assert_eq!([0x5900, 0x5B02, 0x5D00].map(|function| ems(&mut pc, function, &[(Bx, 0)])), [0xA4; 3]);
    assert_eq!([0x5D02, 0x5900].map(|function| ems(&mut pc, function, &key)), [0; 2]);
}
