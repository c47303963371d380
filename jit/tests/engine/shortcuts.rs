//! The edges of what compiled code works out beforehand, which random programs seldom come to.

use jitdos_jit::{Model, SegOff};

use crate::rig::{ORIGIN, Rig};

fn listed(number: u32) -> String {
    number.to_le_bytes().map(|byte| format!("{byte:02X}")).join(" ")
}

#[test]
fn a_division_by_a_constant_is_exact_up_to_the_greatest_dividend() {
    for divisor in [1, 3, 7, 10, 641, 1000, 0x8000, 0xFFFF, 0x7FFF_FFFF, u32::MAX] {
        let listing = format!("66 31 D2 66 B9 {} 66 F7 F1 ; xor edx, edx; mov ecx, divisor; div ecx", listed(divisor));
        let last_multiple = u32::MAX / divisor * divisor;
        for mut rig in Rig::each(Model::I686, &listing) {
            for dividend in [0, divisor - 1, divisor, last_multiple - 1, last_multiple, u32::MAX] {
                rig.restart();
                rig.cpu().set_eax(dividend);
                let cpu = rig.run();
                assert_eq!((cpu.eax(), cpu.edx()), (dividend / divisor, dividend % divisor));
            }
        }
    }
}

#[test]
fn aam_divides_every_byte_by_every_base() {
    for base in 1..=u8::MAX {
        for mut rig in Rig::each(Model::I686, &format!("D4 {base:02X} ; aam base")) {
            for byte in 0..=u8::MAX {
                rig.restart();
                rig.cpu().set_ax(u16::from_le_bytes([byte, !byte]));
                assert_eq!(rig.run().ax().to_be_bytes(), [byte / base, byte % base], "{byte} by {base}");
            }
        }
    }
}

#[test]
fn a_load_sees_a_later_store_that_reaches_its_bytes_by_another_way() {
    for (other, expected) in [
        ("C6 47 01 77 ; mov byte [bx+1], 77h", 0x7711),
        ("C7 47 FF 77 77 ; mov word [bx-1], 7777h", 0x1177),
        ("C7 04 77 77 ; mov word [si], 7777h", 0x7777),
        ("26 C7 47 F0 77 77 ; mov word [es:bx-10h], 7777h", 0x7777),
        ("B0 77 B9 01 00 F3 AA ; mov al, 77h; mov cx, 1; rep stosb", 0x1177),
        ("0F 7F 47 FA ; movq [bx-6], mm0", 0),
        ("C7 47 02 77 77 ; mov word [bx+2], 7777h", 0x1111),
    ] {
        for mut rig in
            Rig::each(Model::Pentium4, &format!("C7 07 11 11 ; mov word [bx], 1111h\n{other}\n8B 17 ; mov dx, [bx]"))
        {
            let cpu = rig.cpu();
            cpu.set_es(ORIGIN.segment + 1);
            cpu.set_bx(0x2000);
            cpu.set_si(0x2000);
            cpu.set_di(0x1FF0);
            assert_eq!(rig.run().dx(), expected, "{other}");
        }
    }
}

#[test]
fn a_loop_with_32_bit_offsets_goes_on_past_the_end_of_a_real_mode_segment() {
    let listing = "
        66 BB 00 FF 00 00 ; mov ebx, 0FF00h
        B9 00 01          ; mov cx, 100h
        67 89 0B          ; mov [ebx], cx
        66 83 C3 03       ; add ebx, 3
        E2 F7             ; loop";
    for mut rig in Rig::each(Model::I686, listing) {
        rig.run();
        let first = SegOff::new(ORIGIN.segment, 0xFF00).linear();
        let words: Vec<_> = (0..0x100).map(|turn| rig.engine.memory().read_u16(first + 3 * turn)).collect();
        assert_eq!(words, Vec::from_iter((1..=0x100).rev()));
    }
}
