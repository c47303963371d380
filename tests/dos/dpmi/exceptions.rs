//! Exceptions, with and without handlers, and the instructions that the host carries out for a client.

use jitdos::Status;
use jitdos::jit::Reg::{Bx, Cx, Dx};
use jitdos::jit::SegOff;

use super::{BUFFER, CODE, COUNT, COUNT_UP, Client, IRET, RETF, clients};
use crate::support::SEGMENT;

/// Loads FS with a selector that is not the client's. The fault is in the last two bytes.
const BAD_LOAD: [u8; 5] = [0xB8, 0x10, 0x00, 0x8E, 0xE0];
/// `xor cx, cx; div cx`
const DIVIDE: [u8; 4] = [0x31, 0xC9, 0xF7, 0xF1];

/// Puts the error code in DI and skips two bytes, given where the code is in the frame and the width of its fields.
fn skip(code: u8, width: u8) -> [u8; 9] {
    [0x89, 0xE5, 0x8B, 0x7E, code, 0x83, 0x46, code + width, 2] // mov bp, sp; mov di, [bp+code]; add word [bp+ip], 2
}

#[track_caller]
fn fault(client: &mut Client, code: &[u8]) -> String {
    let Status::Faulted(fault) = client.try_execute(code) else { panic!("it has not faulted") };
    fault.to_string()
}

#[test]
fn a_handler_gets_the_error_code_and_chooses_where_to_go_on() {
    for mut client in clients(&[]) {
        let (width, sp) = (if client.is_wide { 4 } else { 2 }, client.cpu().esp());
        let retf = client.wide(RETF);
        client.handle(0x0203, 13, &[&skip(2 * width, width), &retf]);
        let cpu = client.execute(&[BAD_LOAD, BAD_LOAD].concat());
        assert_eq!((cpu.di(), cpu.esp()), (0x10, sp));
    }
}

#[test]
fn a_handler_may_use_the_frame_of_version_1() {
    for mut client in clients(&[]) {
        let retf = client.wide(RETF);
        // mov word [bp+48h], 40h, which is FS; add sp, 20h
        client.handle(0x0212, 13, &[&skip(0x28, 4), &[0xC7, 0x46, 0x48, 0x40, 0x00, 0x83, 0xC4, 0x20], &retf]);
        let cpu = client.execute(&BAD_LOAD);
        assert_eq!((cpu.di(), cpu.fs()), (0x10, 0x40));
    }
}

#[test]
fn an_exception_in_real_mode_goes_to_the_handler_for_those() {
    for mut client in clients(&[]) {
        let retf = client.wide(RETF);
        client.handle(0x0213, 0, &[&skip(0x28, 4), &[0x83, 0xC4, 0x20], &retf]);
        client.in_real_mode(&[DIVIDE, COUNT_UP].concat());
        assert_eq!(client.word(COUNT), 1);
    }
}

#[test]
fn an_unhandled_exception_ends_the_run_and_is_named_with_its_address() {
    for (index, mut client) in clients(&[]).into_iter().enumerate() {
        if index >= 2 {
            let chain = client.chain(0x0202, 13);
            client.handle(0x0203, 13, &[&chain]);
        }
        let place = SegOff::new(client.cpu().cs(), CODE + 3);
        let message = fault(&mut client, &BAD_LOAD);
        let expected = format!("general protection fault with error code 0010h in protected mode, at {place}: ");
        assert!(message.starts_with(&expected) && message.contains("mov fs"), "{message}");
    }
    assert!(fault(&mut Client::new(), &DIVIDE).starts_with("divide error in protected mode"));
    assert!(fault(&mut Client::new(), &[0x0F, 0x0B]).starts_with("invalid opcode"));
}

#[test]
fn a_divide_error_with_no_handler_becomes_an_interrupt() {
    for mut client in clients(&[]) {
        let iret = client.wide(IRET);
        client.handle(0x0205, 0, &[&[0x41, 0x31, 0xD2], &iret]); // inc cx; xor dx, dx
        assert_eq!(client.execute(&DIVIDE).cx(), 1);
    }
}

#[test]
fn a_client_that_frees_its_own_stack_is_stopped() {
    let message = fault(&mut Client::new(), &[0x8C, 0xD3, 0xB8, 0x01, 0x00, 0xCD, 0x31]);
    assert!(message.starts_with("general protection fault"), "{message}");
}

#[test]
fn a_service_that_cannot_go_on_blames_the_clients_call() {
    let message = fault(&mut Client::new(), &[0xB4, 0x00, 0xCD, 0x16]);
    assert!(message.contains("input has ended") && message.ends_with("int 16h"), "{message}");
}

#[test]
fn cr0_can_be_read_and_the_x87_emulated() {
    let mut client = Client::new();
    assert_eq!(client.execute(&[0x0F, 0x06, 0x0F, 0x20, 0xC0]).eax() & 0x8000_0005, 1); // clts; mov eax, cr0
    client.call(0x0E01, &[(Bx, 3)]).unwrap();
    assert_eq!(client.call(0x0E00, &[]), Ok(0x47));
    client.handle(0x0203, 7, &[&skip(8, 4), &COUNT_UP, &[0x66, RETF]]);
    client.execute(&[0xD9, 0xE8]); // fld1
    assert_eq!(client.word(COUNT), 1);
}

#[test]
fn watchpoints_raise_a_debug_exception_once() {
    // On a write to the buffer, and on running the instruction that does so.
    for (offset, kind) in [(BUFFER, 0x0102), (CODE + 0x10, 0x0001)] {
        let (mut client, address) = (Client::new(), SegOff::new(SEGMENT, offset).linear());
        client.handle(0x0203, 1, &[&COUNT_UP, &[0x66, RETF]]);
        client.call(0x0B00, &[(Bx, (address >> 16) as u16), (Cx, address as u16), (Dx, kind)]).unwrap();
        assert_eq!(client.call(0x0B02, &[]), Ok(0));
        client.execute(&[&[0x90; 0x10][..], &[0xA3, 0x00, 0x40]].concat()); // mov [BUFFER], ax
        assert_eq!((client.word(COUNT), client.call(0x0B02, &[])), (1, Ok(1)));
        assert_eq!([(); 2].map(|()| client.call(0x0B01, &[]).err()), [None, Some(0x8023)]);
    }
}
