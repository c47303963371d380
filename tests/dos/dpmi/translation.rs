//! DOS and the mouse driver, called with selectors.

use jitdos::jit::Reg::{Bx, Cx, Di, Dx, Si};
use jitdos::jit::{Seg, SegOff};

use super::{BUFFER, COUNT, COUNT_UP, Client, HANDLER, RETF, TEXT, clients};
use crate::support::SEGMENT;

#[test]
fn a_file_larger_than_the_hosts_buffer_is_read_and_written_whole() {
    let bytes: Vec<u8> = (0..20_000).map(|index| (index % 251) as u8).collect();
    for mut client in clients(&[("IN", &bytes)]) {
        client.put(TEXT, &[b"IN\0OUT\0"]);
        let input = client.int(0x21, 0x3D00, &[(Dx, TEXT)]).unwrap();
        assert_eq!(client.cpu().dx(), TEXT);
        assert_eq!(client.int(0x21, 0x3F00, &[(Bx, input), (Cx, 30_000), (Dx, BUFFER)]), Ok(20_000));
        assert_eq!(client.dos.pc.read(SegOff::new(SEGMENT, BUFFER), 20_000), bytes);
        let output = client.int(0x21, 0x3C00, &[(Cx, 0), (Dx, TEXT + 3)]).unwrap();
        assert_eq!(client.int(0x21, 0x4000, &[(Bx, output), (Cx, 20_000), (Dx, BUFFER)]), Ok(20_000));
        assert_eq!(client.int(0x21, 0x4000, &[(Bx, 19)]), Err(6));
        client.int(0x21, 0x4200, &[(Bx, output), (Cx, 0), (Dx, 19_990)]).unwrap();
        assert_eq!(client.int(0x21, 0x3F00, &[(Cx, 50), (Dx, BUFFER)]), Ok(10));
        assert_eq!(client.dos.pc.read(SegOff::new(SEGMENT, BUFFER), 10), &bytes[19_990..]);
    }
}

#[test]
fn a_search_fills_the_clients_dta() {
    for mut client in clients(&[("ONE.TXT", b""), ("TWO.TXT", b"")]) {
        client.put(TEXT, &[b"*.TXT\0"]);
        client.int(0x21, 0x1A00, &[(Dx, BUFFER)]).unwrap();
        let names = [0x4E00, 0x4F00].map(|function| {
            client.int(0x21, function, &[(Cx, 0), (Dx, TEXT)]).unwrap();
            client.dos.string(SegOff::new(SEGMENT, BUFFER + 0x1E))
        });
        assert_eq!(names, ["ONE.TXT", "TWO.TXT"]);
    }
}

#[test]
fn dos_gives_selectors_for_the_psp_and_for_memory() {
    for mut client in clients(&[]) {
        client.int(0x21, 0x6200, &[]).unwrap();
        client.call(0x0006, &[]).unwrap();
        assert_eq!(client.pair(Cx, Dx), u32::from(SEGMENT) * 16);
        let block = client.int(0x21, 0x4800, &[(Bx, 0xC000)]).unwrap();
        client.load(Seg::Es, block);
        let segment = client.cpu().segment(Seg::Es);
        assert!(segment.base > 1 << 20 && segment.limit == 0xB_FFFF);
        client.int(0x21, 0x4900, &[]).unwrap();
        assert_eq!(client.cpu().es(), 0);
    }
}

#[test]
fn the_extensions_are_found_by_name() {
    let mut client = Client::new();
    client.put(TEXT, &[b"MS-DOS\0OTHER\0"]);
    assert_eq!(client.call(0x0A00, &[(Si, TEXT + 7)]), Err(0x8001));
    client.call(0x0400, &[]).unwrap();
    assert_eq!(client.int(0x2F, 0x1686, &[]), Ok(0));
    assert_eq!(client.int(0x2F, 0x168A, &[(Si, TEXT), (Di, 0)]), Ok(0x1600));
    let entry = [&client.cpu().edi().to_le_bytes()[..], &client.cpu().es().to_le_bytes()].concat();
    client.execute(&[&[0xB8, 0x00, 0x01, 0x66, 0x9A][..], &entry, &[0x8E, 0xE0]].concat()); // ...; mov fs, ax
    assert_eq!(client.cpu().segment(Seg::Fs).base, client.cpu().ldt().base);
}

#[test]
fn the_mouse_calls_a_handler_in_protected_mode() {
    for mut client in clients(&[]) {
        let (count, retf, cs) = (client.with_data(&COUNT_UP), client.wide(RETF), client.cpu().cs());
        client.put(HANDLER, &[&count, &retf]);
        client.load(Seg::Es, cs);
        client.int(0x33, 0x0C, &[(Cx, 2), (Dx, HANDLER)]).unwrap();
        client.pc().machine.set_mouse_button(jitdos::MouseButton::Left, true);
        client.pc().wait_ms(100);
        assert_eq!(client.word(COUNT), 1);
    }
}
