//! DOS and the mouse driver, called with selectors.

use jitdos::jit::Reg::{Ax, Bx, Cx, Di, Dx, Si};
use jitdos::jit::{Seg, SegOff};

use super::{BUFFER, COUNT, COUNT_UP, Client, HANDLER, RETF, STRUCTURE, TEXT, clients};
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

#[test]
fn vesas_protected_mode_code_sets_the_bank_the_start_and_the_palette() {
    let mut client = clients(&[]).into_iter().find(|client| client.is_wide).unwrap();
    // mov ax, 4F02h; mov bx, 101h; int 10h; mov ax, 4F0Ah; xor bx, bx; int 10h
    let ask = [0xB8, 0x02, 0x4F, 0xBB, 1, 1, 0xCD, 0x10, 0xB8, 0x0A, 0x4F, 0x31, 0xDB, 0xCD, 0x10];
    // push es; pop ds; push cs; pop es; mov si, di; mov di, BUFFER; rep movsb
    client.in_real_mode(&[&ask[..], &[0x06, 0x1F, 0x0E, 0x07, 0x89, 0xFE, 0xBF, 0x00, 0x40, 0xF3, 0xA4]].concat());
    let (base, wide_code) = (u32::from(SEGMENT) << 4, client.call(0x0000, &[(Cx, 1)]).unwrap());
    client.call(0x0007, &[(Bx, wide_code), (Cx, 0), (Dx, base as u16)]).unwrap();
    client.call(0x0008, &[(Cx, 0), (Dx, 0xFFFF)]).unwrap();
    client.call(0x0009, &[(Cx, 0x40FB)]).unwrap();
    let call = |client: &mut Client, function: u16, registers: [u16; 3]| {
        let offset = u32::from(client.word(BUFFER + 2 * function) + BUFFER - HANDLER - 5);
        client.put(HANDLER, &[&[0xE8], &offset.to_le_bytes(), &[RETF]]);
        client.pc().set(&[(Bx, registers[0]), (Cx, registers[1]), (Dx, registers[2]), (Di, TEXT)]);
        // push ds; pop es; call dword wide_code:HANDLER
        client.execute(
            &[&[0x1E, 0x07, 0x66, 0x9A][..], &u32::from(HANDLER).to_le_bytes(), &wide_code.to_le_bytes()].concat(),
        );
    };
    call(&mut client, 0, [0, 0, 0xE505]);
    client.memory().write_u8(0xA_0000, 9);
    client.put(TEXT, &[&[0, 0, 0, 0, 63, 0, 21, 0]]);
    call(&mut client, 2, [0, 2, 8]);
    // Bank 5 starts at row 512, and this is row 510.
    call(&mut client, 1, [0x80, (510 * 160 % 0x1_0000) as u16, 1]);
    let picture = client.pc().picture();
    assert_eq!((picture.lit(), picture.at(0, 2)), (vec![(0, 2)], 0x5500FF));
}

#[test]
fn the_xms_driver_is_called_through_a_selector_and_moves_from_one() {
    for mut client in clients(&[]) {
        client.int(0x2F, 0x4310, &[]).unwrap();
        let call = [&[0x9A][..], &client.cpu().bx().to_le_bytes(), &client.cpu().es().to_le_bytes()].concat();
        let call = if client.is_wide { [&[0x66], &call[..3], &[0, 0], &call[3..]].concat() } else { call };
        client.pc().set(&[(Ax, 0x0900), (Dx, 1)]);
        let (handle, data) = (client.execute(&call).dx(), client.cpu().ds());
        client.put(TEXT, &[b"\x34\x12"]);
        for ends in [[0, TEXT, data, handle, 0, 0], [handle, 0, 0, 0, COUNT, data]] {
            client.put(STRUCTURE, &[&[2, 0, 0, 0], ends.map(u16::to_le_bytes).as_flattened()]);
            client.pc().set(&[(Ax, 0x0B00), (Si, STRUCTURE)]);
            assert_eq!(client.execute(&call).ax(), 1);
        }
        assert_eq!(client.word(COUNT), 0x1234);
    }
}

#[test]
fn the_bios_calls_a_clients_handler_for_the_ps2_mouse() {
    for mut client in clients(&[]) {
        // mov bp, sp; mov ax, [bp+status]; mov [COUNT], ax
        let status = if client.is_wide { 14 } else { 10 };
        let store = client.with_data(&[0xA3, COUNT as u8, (COUNT >> 8) as u8]);
        let back = client.wide(RETF);
        client.put(HANDLER, &[&[0x89, 0xE5, 0x8B, 0x46, status], &store, &back]);
        let code = client.cpu().cs();
        client.load(Seg::Es, code);
        client.int(0x15, 0xC207, &[(Bx, HANDLER)]).unwrap();
        client.int(0x15, 0xC200, &[(Bx, 0x0100)]).unwrap();
        client.pc().machine.set_mouse_button(jitdos::MouseButton::Left, true);
        client.pc().wait_ms(100);
        assert_eq!(client.word(COUNT), 0x09);
    }
}
