//! Descriptors, conventional blocks and extended blocks.

use jitdos::jit::Reg::{Ax, Bx, Cx, Di, Dx, Si};
use jitdos::jit::{Compilation, Seg};

use super::{BUFFER, Client, clients};
use crate::rig::Dos;
use crate::support::SEGMENT;

const MIB: u32 = 1 << 20;

#[test]
fn a_client_starts_at_ring_3_with_selectors_for_its_segments_and_its_environment() {
    for mut client in clients(&[]) {
        assert_eq!((client.cpu().privilege(), client.cpu().flags() >> 12 & 3), (3, 3));
        for seg in [Seg::Cs, Seg::Ds, Seg::Ss] {
            let segment = client.cpu().segment(seg);
            assert_eq!((segment.base, segment.limit), (u32::from(SEGMENT) * 16, 0xFFFF));
        }
        client.load(Seg::Fs, client.word(0x2C));
        assert_eq!(client.execute(&[0x64, 0xA1, 0, 0]).ax().to_le_bytes(), *b"CO"); // mov ax, [fs:0]
        assert_eq!((client.call(0x0400, &[]), client.cpu().bx(), client.cpu().dx()), (Ok(90), 3, 0x0870));
        assert_eq!(client.call(0x0508, &[]), Err(0x8001));
    }
}

#[test]
fn a_descriptor_takes_effect_at_once_and_a_freed_one_leaves_its_register() {
    for mut client in clients(&[]) {
        let selector = client.call(0x0000, &[(Cx, 2)]).unwrap() + 8;
        client.load(Seg::Fs, selector);
        client.call(0x0007, &[(Bx, selector), (Cx, 0x0023), (Dx, 0x4567)]).unwrap();
        assert_eq!(client.call(0x0008, &[(Cx, 0x0020), (Dx, 0)]), Err(0x8021));
        client.call(0x0008, &[(Cx, 0x0020), (Dx, 0x0FFF)]).unwrap();
        client.execute(&[0x64, 0xC6, 0x06, 1, 0, 0x5A]); // mov byte [fs:1], 5Ah
        assert_eq!((client.memory().read_u8(0x23_4568), client.cpu().segment(Seg::Fs).limit), (0x5A, 0x20_0FFF));
        client.call(0x000B, &[(Di, BUFFER)]).unwrap();
        assert_eq!([0, 2, 4, 6].map(|at| client.word(BUFFER + at)), [0x0200, 0x4567, 0xF323, 0x0080]);
        client.call(0x0001, &[]).unwrap();
        assert_eq!((client.cpu().fs(), client.call(0x0006, &[])), (0, Err(0x8022)));
    }
}

#[test]
fn no_descriptor_leads_out_of_ring_3() {
    let mut client = Client::new();
    let selector = client.call(0x0000, &[(Cx, 1)]).unwrap();
    for rights in [0x00EC, 0x20F2] {
        assert_eq!(client.call(0x0009, &[(Bx, selector), (Cx, rights)]), Err(0x8021));
    }
    client.call(0x0009, &[(Bx, selector), (Cx, 0x009A)]).unwrap();
    assert_eq!(client.execute(&[0x0F, 0x02, 0xC3]).ah(), 0xFA, "ring 0 is taken to mean the client's own"); // lar ax, bx
    assert_eq!(client.call(0x0007, &[(Bx, 0x08)]), Err(0x8022));
    assert_eq!(client.call(0x0000, &[(Cx, 9000)]), Err(0x8011));
    assert_eq!([(); 2].map(|()| client.call(0x000D, &[(Bx, 0x0F)]).err()), [None, Some(0x8011)]);
}

#[test]
fn a_large_dos_block_has_a_selector_for_each_64_kib_of_a_16_bit_client() {
    let mut client = Client::enter(Dos::new(&[], b"", Compilation::Never), false);
    assert_eq!(client.call(0x0100, &[(Bx, 0xF000)]), Err(8));
    let free = client.cpu().bx();
    let base = u32::from(client.call(0x0100, &[(Bx, 0x1800)]).unwrap()) * 16;
    let first = client.cpu().dx();
    for (selector, expected) in [(first, (base, 0x1_7FFF)), (first + 8, (base + 0x1_0000, 0x7FFF))] {
        client.load(Seg::Fs, selector);
        assert_eq!((client.cpu().segment(Seg::Fs).base, client.cpu().segment(Seg::Fs).limit), expected);
    }
    client.call(0x0102, &[(Bx, 0x10), (Dx, first)]).unwrap();
    assert_eq!(client.cpu().fs(), 0);
    client.call(0x0101, &[]).unwrap();
    client.call(0x0100, &[(Bx, free)]).unwrap();
}

#[test]
fn a_block_grows_where_it_is_if_it_can_and_keeps_its_bytes_if_it_cannot() {
    let mut client = Client::new();
    let all = client.largest();
    let (start, handle) = client.allocate(100);
    client.memory().write(start, b"kept");
    let resize = |client: &mut Client, size: u32| {
        client.call(0x0503, &[handle[0], handle[1], (Bx, (size >> 16) as u16), (Cx, 0)]).map(|_| client.pair(Bx, Cx))
    };
    assert_eq!(resize(&mut client, MIB), Ok(start));
    let (next, other) = client.allocate(1);
    assert_eq!((next, resize(&mut client, 512 * MIB)), (start + MIB, Err(0x8013)));
    let moved = resize(&mut client, 2 * MIB).unwrap();
    assert_eq!((moved, client.memory().read_u32(moved).to_le_bytes()), (next + 4096, *b"kept"));
    assert_eq!([handle, other, other].map(|handle| client.call(0x0502, &handle).err()), [None, None, Some(0x8023)]);
    assert_eq!(client.largest(), all);
}

#[test]
fn a_linear_block_is_where_it_was_asked_for_and_its_pages_keep_their_attributes() {
    let mut client = Client::new();
    let ask = |client: &mut Client| {
        client.pc().cpu_mut().set_ebx(4 * MIB);
        client.call(0x0504, &[(Cx, 0x2000), (Dx, 0)]).map(|_| client.cpu().ebx())
    };
    assert_eq!([ask(&mut client), ask(&mut client)], [Ok(4 * MIB), Err(0x8012)]);
    client.put(BUFFER, &[&[9, 0]]);
    client.call(0x0507, &[(Bx, 0x1000), (Cx, 1), (Dx, BUFFER)]).unwrap();
    client.call(0x0506, &[(Bx, 0), (Cx, 2)]).unwrap();
    assert_eq!([client.word(BUFFER), client.word(BUFFER + 2)], [0, 9]);
    assert_eq!(client.call(0x0506, &[(Cx, 3)]), Err(0x8025));
    client.call(0x050A, &[(Si, 0), (Di, client.cpu().si())]).unwrap();
    assert_eq!((client.pair(Bx, Cx), client.pair(Si, Di)), (4 * MIB, 0x2000));
}

#[test]
fn what_xms_has_given_out_is_not_given_again() {
    let mut dos = Dos::with_files(&[]);
    let entry = dos.pc.int(0x2F, &[(Ax, 0x4310)]);
    let far_call = [&[0x9A][..], &entry.bx().to_le_bytes(), &entry.es().to_le_bytes()].concat();
    dos.pc.set(&[(Ax, 0x0900), (Dx, 8 << 10)]);
    assert_eq!(dos.pc.execute(&far_call).ax(), 1);
    dos.pc.cpu_mut().set_es(SEGMENT);
    let mut client = Client::enter(dos, true);
    let rest = client.largest();
    assert!((6 * MIB..7 * MIB).contains(&rest) && client.allocate(rest).0 > 9 * MIB);
    client.in_real_mode(&[&[0xB4, 0x08][..], &far_call, &[0xA3, 0x00, 0x40]].concat()); // mov [BUFFER], ax
    assert_eq!(client.word(BUFFER), 4);
}
