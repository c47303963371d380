//! Hardware and software interrupts, in whichever mode they arrive.

use jitdos::Status;
use jitdos::jit::Reg::{Bx, Cx, Dx};

use super::{COUNT, COUNT_UP, Client, IRET, REAL_HANDLER, clients};
use crate::support::SEGMENT;

const TICKS: u32 = 0x46C;
/// Waits for four ticks of the timer.
const FOUR_HALTS: [u8; 5] = [0xFB, 0xF4, 0xF4, 0xF4, 0xF4];

/// Counts an interrupt, and passes it on.
fn hook(client: &mut Client, vector: u16) {
    let (chain, count) = (client.chain(0x0204, vector), client.with_data(&COUNT_UP));
    client.handle(0x0205, vector, &[&count, &chain]);
}

/// What the handler and the BIOS each count while `wait` runs.
fn counted(client: &mut Client, wait: impl Fn(&mut Client)) -> (u16, u32) {
    let before = (client.word(COUNT), client.memory().read_u32(TICKS));
    wait(client);
    (client.word(COUNT) - before.0, client.memory().read_u32(TICKS) - before.1)
}

#[test]
fn the_timer_reaches_the_client_and_then_the_bios_once_from_either_mode() {
    for vector in [0x08, 0x1C] {
        for mut client in clients(&[]) {
            hook(&mut client, vector);
            assert_eq!(counted(&mut client, |client| _ = client.execute(&FOUR_HALTS)), (4, 4));
            assert_eq!(counted(&mut client, |client| client.in_real_mode(&FOUR_HALTS)), (4, 4));
        }
    }
}

#[test]
fn a_handler_in_each_mode_runs_once_however_the_real_one_was_put_there() {
    for by_dpmi in [false, true] {
        let mut client = Client::new();
        hook(&mut client, 8);
        client.call(0x0200, &[(Bx, 8)]).unwrap();
        let old = if by_dpmi { client.pair(Cx, Dx) } else { client.memory().read_u32(8 * 4) };
        // add word [cs:COUNT], 100h; jmp old
        client.put(REAL_HANDLER + 0x80, &[&[0x2E, 0x81, 0x06, 0x00, 0x20, 0x00, 0x01, 0xEA], &old.to_le_bytes()]);
        if by_dpmi {
            client.call(0x0201, &[(Cx, SEGMENT), (Dx, REAL_HANDLER + 0x80)]).unwrap();
        } else {
            client.memory().write_u32(8 * 4, u32::from(SEGMENT) << 16 | u32::from(REAL_HANDLER + 0x80));
        }
        assert_eq!(counted(&mut client, |client| _ = client.execute(&FOUR_HALTS)), (0x404, 4));
        assert_eq!(counted(&mut client, |client| client.in_real_mode(&FOUR_HALTS)), (0x404, 4));
    }
}

#[test]
fn a_hardware_handler_leaves_the_clients_stack_alone() {
    for mut client in clients(&[]) {
        hook(&mut client, 8);
        let below = client.cpu().sp() - 64;
        client.put(below, &[&[0x77; 64]]);
        client.execute(&FOUR_HALTS);
        assert!(client.word(COUNT) == 4 && (0..32).all(|index| client.word(below + 2 * index) == 0x7777));
    }
}

#[test]
fn putting_the_old_handler_back_frees_the_real_mode_vector() {
    let mut client = Client::new();
    let real = client.memory().read_u32(9 * 4);
    client.call(0x0204, &[(Bx, 9)]).unwrap();
    let old = [(Bx, 9), (Cx, client.cpu().cx()), (Dx, client.cpu().dx())];
    hook(&mut client, 9);
    assert_ne!(client.memory().read_u32(9 * 4), real);
    client.call(0x0205, &old).unwrap();
    assert_eq!(client.memory().read_u32(9 * 4), real);
}

#[test]
fn a_software_interrupt_goes_to_the_client_and_then_to_real_mode_with_its_registers() {
    for mut client in clients(&[]) {
        client.put(REAL_HANDLER, &[&[0x43, 0xF9, 0xCA, 2, 0]]); // inc bx; stc; retf 2
        client.call(0x0201, &[(Bx, 0x61), (Cx, SEGMENT), (Dx, REAL_HANDLER)]).unwrap();
        hook(&mut client, 0x61);
        assert_eq!((client.int(0x61, 5, &[(Bx, 7)]), client.cpu().bx(), client.word(COUNT)), (Err(5), 8, 1));
    }
}

#[test]
fn ctrl_c_and_critical_errors_are_passed_up() {
    for mut client in clients(&[]) {
        let (count, iret) = (client.with_data(&COUNT_UP), client.wide(IRET));
        client.handle(0x0205, 0x23, &[&count, &iret]);
        client.in_real_mode(&[0xCD, 0x23]);
        assert_eq!(client.word(COUNT), 1);
        // Reading AUX is a critical error, which this handler answers with Abort.
        client.handle(0x0205, 0x24, &[&[0xB0, 2], &iret]);
        assert_eq!(client.try_execute(&[0xB4, 0x03, 0xCD, 0x21]), Status::Exited(1));
    }
}

#[test]
fn the_virtual_interrupt_flag_is_given_and_set() {
    let mut client = Client::new();
    // Turns it off, notes what it was, and turns it on.
    let cpu = client.execute(&[0xB8, 0x00, 0x09, 0xCD, 0x31, 0x88, 0xC3, 0xB0, 0x01, 0xCD, 0x31]);
    assert_eq!((cpu.bl(), cpu.ax()), (1, 0x0900));
}

#[test]
fn an_irqs_handler_cannot_change_the_registers_of_what_it_interrupts() {
    for mut client in clients(&[]) {
        let chain = client.chain(0x0204, 8);
        client.handle(0x0205, 8, &[&[0x42], &chain]); // inc dx
        client.pc().set(&[(Dx, 7)]);
        assert_eq!(client.execute(&FOUR_HALTS).dx(), 7);
    }
}
