//! Conventional, extended and expanded memory.

use jitdos::jit::Reg::{Ax, Bx, Dx, Si};
use jitdos::jit::SegOff;

use crate::rig::{DATA, Dos};
use crate::support::{ENGINES, SEGMENT};

/// The owner and size of each block, found as a program finds them.
fn chain(dos: &mut Dos) -> Vec<(u16, u16)> {
    dos.al(0x5200, &[]);
    let mut segment = dos.word(SegOff::new(dos.pc.cpu().es(), dos.pc.cpu().bx() - 2));
    let mut blocks = Vec::new();
    loop {
        let header = SegOff::new(segment, 0);
        blocks.push((dos.word(header.plus(1)), dos.word(header.plus(3))));
        segment += 1 + dos.word(header.plus(3));
        match dos.pc.read(header, 1) {
            b"M" => {}
            b"Z" => return blocks,
            other => panic!("a block starts with {other:?}"),
        }
    }
}

#[test]
fn blocks_are_allocated_freed_and_joined_in_a_chain_that_can_be_walked() {
    let mut dos = Dos::with_files(&[]);
    assert_eq!(dos.call(0x4800, &[(Bx, 1)]), Err(8));
    dos.shrink();
    assert_eq!(dos.call(0x4800, &[(Bx, 0xFFFF)]), Err(8));
    let free = dos.pc.cpu().bx();
    let block = dos.call(0x4800, &[(Bx, 0x100)]).unwrap();
    assert_eq!(block, SEGMENT + 0x1001);
    assert!(chain(&mut dos).ends_with(&[(SEGMENT, 0x1000), (SEGMENT, 0x100), (0, free - 0x101)]));
    dos.pc.cpu_mut().set_es(block);
    dos.call(0x4900, &[]).unwrap();
    assert_eq!(dos.call(0x4800, &[(Bx, free)]), Ok(block));
}

#[test]
fn a_broken_chain_is_reported() {
    let mut dos = Dos::with_files(&[]);
    dos.shrink();
    dos.pc.write(SegOff::new(SEGMENT + 0x1000, 0), b"?");
    assert_eq!(dos.call(0x4800, &[(Bx, 1)]), Err(7));
}

#[test]
fn xms_keeps_what_is_moved_to_it_and_refuses_what_is_out_of_range() {
    let mut dos = Dos::with_files(&[]);
    assert_eq!(dos.pc.int(0x2F, &[(Ax, 0x4300)]).al(), 0x80);
    let entry = dos.pc.int(0x2F, &[(Ax, 0x4310)]);
    let far_call = [&[0x9A][..], &entry.bx().to_le_bytes(), &entry.es().to_le_bytes()].concat();
    let xms = |dos: &mut Dos, ax, dx| {
        dos.pc.set(&[(Ax, ax), (Dx, dx), (Si, DATA.offset)]);
        dos.pc.execute(&far_call).ax()
    };
    assert_eq!((xms(&mut dos, 0x0900, 20_000), dos.pc.cpu().bl()), (0, 0xA0));
    assert_eq!(xms(&mut dos, 0x0900, 128), 1);
    let handle = dos.pc.cpu().dx();
    dos.pc.write(SegOff::new(0x5000, 0), b"kept");
    let moves =
        [([0, 0, 0x5000, handle, 0, 1], 1), ([handle, 0, 1, 0, 0, 0x6000], 1), ([handle, 0, 2, 0, 0, 0x6000], 0)];
    for (places, success) in moves {
        dos.pc.write(DATA, &[&[4, 0, 0, 0][..], places.map(u16::to_le_bytes).as_flattened()].concat());
        assert_eq!(xms(&mut dos, 0x0B00, 0), success);
    }
    assert_eq!(dos.pc.read(SegOff::new(0x6000, 0), 4), b"kept");
}

#[test]
fn ems_pages_keep_their_contents_even_if_that_is_code() {
    for engine in ENGINES {
        let mut dos = Dos::new(&[], b"", engine);
        let frame = dos.pc.int(0x67, &[(Ax, 0x4100)]).bx();
        assert_eq!(dos.pc.int(0x67, &[(Ax, 0x4300), (Bx, 513)]).ah(), 0x87);
        let handle = dos.pc.int(0x67, &[(Ax, 0x4300), (Bx, 2)]).dx();
        for (page, is_new) in [(0, true), (1, true), (0, false), (1, false)] {
            assert_eq!(dos.pc.int(0x67, &[(Ax, 0x4400), (Bx, page), (Dx, handle)]).ah(), 0);
            if is_new {
                dos.pc.store(SegOff::new(frame, 0), &[0xB0, 7 + page as u8, 0xCB]); // mov al, 7 + page; retf
            }
            assert_eq!(dos.pc.execute(&[&[0x9A, 0, 0][..], &frame.to_le_bytes()].concat()).al(), 7 + page as u8);
        }
    }
}

#[test]
fn the_old_question_about_free_xms_gets_an_answer_that_is_positive_as_a_signed_number() {
    let mut pc = crate::support::Pc::with_config({
        let mut config = jitdos::Config::default();
        config.engine.memory = 64 << 20;
        config
    });
    let entry = pc.int(0x2F, &[(Ax, 0x4310)]);
    let far_call = [&[0x9A][..], &entry.bx().to_le_bytes(), &entry.es().to_le_bytes()].concat();
    let free = [0x0800, 0x8800].map(|function| {
        pc.set(&[(Ax, function)]);
        pc.execute(&far_call).ax()
    });
    assert_eq!(free, [0x7FFF, 0xFBC0]);
}
