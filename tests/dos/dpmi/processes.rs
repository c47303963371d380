//! Clients that end, children that are clients too, older processors, and a PC with no host.

use jitdos::jit::Reg::{self, Ax, Bx, Dx};
use jitdos::jit::{Compilation, Model, Seg};
use jitdos::{DosOptions, Machine, Status};

use super::{BUFFER, COUNT, COUNT_UP, Client, ENTER, REAL_HANDLER, STRUCTURE, TEXT, clients};
use crate::rig::{Dos, exits_with};
use crate::support::{self, Pc, SEGMENT};

fn spawn(client: &mut Client, name: &str) -> u16 {
    let ds = client.cpu().ds();
    client.put(TEXT, &[name.as_bytes(), &[0]]);
    let block = if client.is_wide { [BUFFER, 0, ds, 0] } else { [0, BUFFER, ds, 0] };
    client.put(STRUCTURE, &[block.map(u16::to_le_bytes).as_flattened(), &[0; 16]]);
    client.int(0x21, 0x4B00, &[(Bx, STRUCTURE), (Dx, TEXT)]).unwrap();
    client.int(0x21, 0x4D00, &[]).unwrap()
}

#[test]
fn a_client_ends_with_its_status() {
    for mut client in clients(&[]) {
        assert_eq!(client.try_execute(&exits_with(42)), Status::Exited(42));
    }
}

#[test]
fn all_that_a_child_client_had_is_taken_back() {
    #[rustfmt::skip]
    let greed = [
        0xB8, 0x01, 0x05, 0xBB, 0x40, 0x00, 0x31, 0xC9, 0xCD, 0x31, // 4 MiB
        0x31, 0xC0, 0xB9, 0x00, 0x18, 0xCD, 0x31,                   // most of the LDT
        0x72, 0xFE,                                                 // jc $
        0xB8, 0x05, 0x02, 0xB3, 0x0B, 0x8C, 0xC9, 0xCD, 0x31,       // IRQ 3
    ];
    let child = [&[0xBD, 1, 0][..], &ENTER, &greed, &exits_with(7)].concat();
    for mut client in clients(&[("CHILD.COM", &child)]) {
        let before = (client.largest(), client.memory().read_u32(0x0B * 4));
        assert_eq!([spawn(&mut client, "CHILD.COM"), spawn(&mut client, "CHILD.COM")], [7, 7]);
        assert_eq!((client.largest(), client.memory().read_u32(0x0B * 4)), before);
    }
}

#[test]
fn a_child_inherits_the_environment_and_its_parent_still_gets_interrupts() {
    // Waits for two ticks, and ends with the first byte of its environment.
    let child = [0xFB, 0xF4, 0xF4, 0x8E, 0x1E, 0x2C, 0x00, 0xA0, 0x00, 0x00, 0xB4, 0x4C, 0xCD, 0x21];
    let nested = [&[0xBD, 0, 0][..], &ENTER, &child].concat();
    for mut client in clients(&[("REAL.COM", &child), ("NESTED.COM", &nested)]) {
        let (chain, count) = (client.chain(0x0204, 8), client.with_data(&COUNT_UP));
        client.handle(0x0205, 8, &[&count, &chain]);
        assert_eq!((spawn(&mut client, "REAL.COM"), client.word(COUNT)), (b'C'.into(), 2));
        assert_eq!((spawn(&mut client, "NESTED.COM"), client.word(COUNT)), (b'C'.into(), 4));
    }
}

#[test]
fn clients_nest_beyond_the_hosts_own_room_for_their_data() {
    // Runs itself until memory is short, and ends with one more than its child did.
    #[rustfmt::skip]
    let recur = [
        0xB8, 0x00, 0x4B, 0xBA, 0x80, 0x01, 0xBB, 0x90, 0x01, 0xCD, 0x21,
        0xB4, 0x4D, 0xCD, 0x21, 0x40, 0xB4, 0x4C, 0xCD, 0x21,
    ];
    let mut child = [&[0xBD, 1, 0][..], &ENTER, &recur].concat();
    child.resize(0x80, 0);
    child.extend([&b"SELF.COM"[..], &[0; 0x30]].concat());
    let mut client = Client::enter(Dos::with_files(&[("SELF.COM", &child)]), true);
    let (before, depth) = (client.largest(), spawn(&mut client, "SELF.COM"));
    assert!(depth >= 7, "{depth}");
    assert_eq!(client.largest(), before);
}

fn with_machine(model: Model, memory: u32, no_dpmi: bool) -> Dos {
    let (mut config, mut options) = (support::config(Compilation::Never), DosOptions::default());
    (config.engine.model, config.engine.memory, options.no_dpmi) = (model, memory, no_dpmi);
    let mut dos = Dos::with_files(&[]);
    dos.pc = Pc::resting(Machine::with_host(config, options, Box::new(dos.console.clone())));
    dos
}

#[test]
fn a_286_has_a_host_for_16_bit_clients_within_16_mib() {
    let mut dos = with_machine(Model::I286, 64 << 20, false);
    let cpu = dos.pc.int(0x2F, &[(Ax, 0x1687)]);
    assert_eq!((cpu.ax(), cpu.bx(), cpu.cl()), (0, 0, 2));
    dos.pc.cpu_mut().set_es(SEGMENT);
    let mut client = Client::enter(dos, false);
    assert!((14 << 20..15 << 20).contains(&client.largest()));
    assert_eq!(with_machine(Model::I186, 2 << 20, false).pc.int(0x2F, &[(Ax, 0x1687)]).ax(), 0x1687);
}

#[test]
fn with_no_host_memory_is_raw_until_xms_is_used() {
    let mut pc = with_machine(Model::I686, 128 << 20, true).pc;
    assert_eq!(pc.int(0x2F, &[(Ax, 0x1687)]).ax(), 0x1687);
    assert_eq!(pc.int(0x15, &[(Ax, 0x8800)]).ax(), 63 << 10);
    let entry = pc.int(0x2F, &[(Ax, 0x4310)]);
    let far_call = [&[0x9A][..], &entry.bx().to_le_bytes(), &entry.es().to_le_bytes()].concat();
    assert_eq!(pc.execute(&[&[0xB4, 0x88][..], &far_call].concat()).eax(), (127 << 10) - 64);
    assert_eq!(pc.execute(&[&[0xB4, 0x08][..], &far_call].concat()).ax(), 0xFFFF);
    assert_eq!(pc.int(0x15, &[(Ax, 0x8800)]).ax(), 0);
}

#[test]
fn a_32_bit_client_starts_with_big_data_and_one_selector_for_it_and_its_stack() {
    for client in clients(&[]) {
        let [code, data, stack] = [Seg::Cs, Seg::Ds, Seg::Ss].map(|seg| client.cpu().segment(seg));
        assert_eq!((code.is_big(), data.is_big(), stack), (false, client.is_wide, data));
    }
}

#[test]
fn a_child_leaves_the_upper_halves_of_its_parents_registers_alone() {
    for mut client in clients(&[("a.com", b"\x66\x31\xED\xC3")]) {
        client.put(TEXT, &[b"a.com\0"]);
        client.pc().cpu_mut().set_reg(Reg::Bp, 0x1234_5678);
        client.int(0x21, 0x4B00, &[(Bx, BUFFER), (Dx, TEXT)]).unwrap();
        assert_eq!(client.cpu().reg(Reg::Bp), 0x1234_5678);
    }
}

#[test]
fn function_00h_ends_a_psp_that_the_client_has_made_and_returns() {
    for mut client in clients(&[]) {
        let current = |client: &mut Client| client.int(0x21, 0x5100, &[]).map(|_| client.cpu().bx()).unwrap();
        let own = current(&mut client);
        client.call(0x0100, &[(Bx, 0x10)]).unwrap();
        let made = client.cpu().dx();
        client.int(0x21, 0x5500, &[(Dx, made)]).unwrap();
        assert_eq!(current(&mut client), made);
        client.int(0x21, 0x0000, &[]).unwrap();
        assert_eq!(current(&mut client), own);
    }
}

#[test]
fn a_real_mode_handler_finds_the_clients_interrupt_flag_on_its_stack() {
    let mut client = Client::new();
    // mov bp, sp; mov ax, [bp+4]; iret
    client.put(REAL_HANDLER, &[b"\x89\xE5\x8B\x46\x04\xCF"]);
    client.call(0x0201, &[(Bx, 0x60), (Reg::Cx, SEGMENT), (Dx, REAL_HANDLER)]).unwrap();
    assert_eq!(client.execute(&[0xFB, 0xCD, 0x60]).ax() & 0x0200, 0x0200);
}
