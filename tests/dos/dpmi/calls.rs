//! Calls of real mode, callbacks and raw switches.

use jitdos::jit::Reg::{Ax, Bx, Cx, Di, Dx, Si};
use jitdos::jit::Seg;

use super::{BUFFER, CODE, COUNT, COUNT_UP, HANDLER, IRET, REAL_HANDLER, RETF, STRUCTURE, TEXT, clients};
use crate::support::SEGMENT;

fn far(opcode: u8, segment: u16, offset: u16) -> Vec<u8> {
    [&[opcode][..], &offset.to_le_bytes(), &segment.to_le_bytes()].concat()
}

#[test]
fn an_interrupt_is_simulated_with_the_registers_in_the_structure() {
    for mut client in clients(&[]) {
        client.put(TEXT, &[b"NONE\0"]);
        for (at, value) in [(0x14, TEXT), (0x1C, 0x3D00), (0x24, SEGMENT)] {
            client.put(STRUCTURE + at, &[&value.to_le_bytes()]);
        }
        client.call(0x0300, &[(Bx, 0x21), (Cx, 0), (Di, STRUCTURE)]).unwrap();
        assert_eq!((client.word(STRUCTURE + 0x1C), client.word(STRUCTURE + 0x20) & 1), (2, 1));
        assert_eq!((client.word(STRUCTURE + 0x2E), client.cpu().di()), (0, STRUCTURE));
    }
}

#[test]
fn a_procedure_gets_its_arguments_on_the_stack() {
    for mut client in clients(&[]) {
        client.in_real_mode(&[]);
        client.put(REAL_HANDLER, &[&[0x89, 0xE5, 0x8B, 0x46, 4, 0x2B, 0x46, 6, RETF]]); // ax = [bp+4] - [bp+6]
        client.pc().set(&[(Ax, 0x0301), (Cx, 2)]);
        client.execute(&[0x6A, 3, 0x6A, 10, 0xCD, 0x31]);
        assert_eq!(client.word(STRUCTURE + 0x1C), 7);
    }
}

#[test]
fn a_callback_sees_and_changes_its_callers_registers_and_may_call_real_mode() {
    #[rustfmt::skip]
    let procedure = [
        0x66, 0xAD, 0x26, 0x66, 0x89, 0x45, 0x2A, // lodsd; mov [es:di+2Ah], eax   ; the return address
        0x26, 0x83, 0x45, 0x2E, 4,                // add word [es:di+2Eh], 4
        0xB4, 0x30, 0xCD, 0x21,                   // get DOS's version
        0x26, 0x01, 0x45, 0x1C,                   // add [es:di+1Ch], ax
    ];
    for mut client in clients(&[]) {
        let (iret, cs, ds) = (client.wide(IRET), client.cpu().cs(), client.cpu().ds());
        client.put(HANDLER, &[&procedure, &iret]);
        client.load(Seg::Ds, cs);
        client.call(0x0303, &[(Si, HANDLER), (Di, BUFFER)]).unwrap();
        let callback = [(Cx, client.cpu().cx()), (Dx, client.cpu().dx())];
        client.load(Seg::Ds, ds);
        let call = far(0x9A, callback[0].1, callback[1].1);
        client.in_real_mode(&[&call[..], &call].concat());
        assert_eq!(client.word(STRUCTURE + 0x1C), 10);
        assert_eq!([(); 2].map(|()| client.call(0x0304, &callback).err()), [None, Some(0x8024)]);
    }
}

#[test]
fn a_raw_switch_goes_to_real_mode_and_back() {
    for mut client in clients(&[]) {
        client.call(0x0306, &[]).unwrap();
        let cpu = client.cpu().clone();
        let set = |opcode: u8, value: u16| [&[0x66, opcode][..], &u32::from(value).to_le_bytes()].concat();
        let state = |data, stack, code, ip| {
            [(0xB8, data), (0xB9, data), (0xBA, stack), (0xBB, 0x8000), (0xBE, code), (0xBF, ip)]
                .map(|(a, b)| set(a, b))
                .concat()
        };
        let down = [state(SEGMENT, SEGMENT, SEGMENT, REAL_HANDLER), far(0xEA, cpu.si(), cpu.di())].concat();
        let back = state(cpu.ds(), cpu.ss(), cpu.cs(), CODE + down.len() as u16);
        // smsw bp
        client.put(REAL_HANDLER, &[&COUNT_UP, &[0x0F, 0x01, 0xE5], &back, &far(0xEA, cpu.bx(), cpu.cx())]);
        let after = client.execute(&down);
        assert_eq!((after.bp() & 1, after.is_protected(), after.sp()), (0, true, 0x8000));
        assert_eq!(client.word(COUNT), 1);
    }
}
