//! Programs must be able to tell which processor they are on.

use jitdos_jit::{Flag, Model};

use crate::rig::{MODELS, Rig};

/// The usual routine. It leaves 0, 1, 2, 3 or the family from CPUID in BL.
const DETECT: &str = "
    54 58 39 E0 74 0C           ; push sp; pop ax; cmp ax, sp; je newer
    B0 FF B1 21 D2 E8           ; mov al, 0FFh; mov cl, 33; shr al, cl
    24 01 88 C3 F4 90           ; and al, 1; mov bl, al; hlt
    B3 02 68 00 70 9D 9C 58     ; newer: mov bl, 2; push 7000h; popf; pushf; pop ax
    F6 C4 70 75 01 F4           ; test ah, 70h; jnz $+3; hlt
    43 66 68 00 00 24 00 66 9D  ; inc bx; push dword 240000h; popfd
    66 9C 58 58 3C 24 74 01 F4  ; pushfd; pop ax; pop ax; cmp al, 24h; je $+3; hlt
    66 31 C0 40 0F A2 88 E3     ; xor eax, eax; inc ax; cpuid; mov bl, ah";

#[test]
fn the_usual_detection_routine_names_each_model() {
    for (model, number) in MODELS.into_iter().zip([0, 1, 2, 3, 4, 5, 6, 15]) {
        Rig::each(model, DETECT).for_each(|mut rig| assert_eq!(rig.run().bl(), number));
    }
}

#[test]
fn an_instruction_is_invalid_on_the_models_before_its_own() {
    for (listing, first) in [
        ("0F 01 E0 ; smsw", Model::I286),
        ("0F B6 C0 ; movzx", Model::I386),
        ("0F C8 ; bswap", Model::I486),
        ("0F 31 ; rdtsc", Model::I586),
        ("0F 44 C0 ; cmovz", Model::I686),
    ] {
        for model in MODELS.into_iter().skip(1) {
            Rig::each(model, listing)
                .for_each(|mut rig| assert_eq!(rig.run_to_interrupt(), (model < first).then_some((6, 0))));
        }
    }
}

#[test]
fn only_the_8086_pops_cs() {
    for mut rig in Rig::each(Model::I8086, "B8 01 10 50 0F ; mov ax, 1001h; push ax; pop cs") {
        rig.poke(0x115, &[crate::rig::HLT]);
        assert_eq!(rig.run().cs(), 0x1001);
    }
}

#[test]
fn rdrand_works_and_is_claimed_only_if_the_bus_has_a_source() {
    const PROGRAM: &str = "
        66 31 C0 40 0F A2  ; xor eax, eax; inc ax; cpuid
        66 0F C7 F3        ; rdrand ebx";
    for random in [None, Some(0xC0FF_EE00)] {
        for mut rig in Rig::each(Model::Pentium4, PROGRAM) {
            rig.board.random = random;
            assert_eq!(rig.run_to_interrupt(), None);
            let cpu = rig.cpu();
            assert_eq!(cpu.ebx(), random.unwrap_or(0));
            assert_eq!([cpu.flag(Flag::Carry), cpu.ecx() >> 30 & 1 != 0], [random.is_some(); 2]);
            assert!(!cpu.flag(Flag::Zero));
        }
    }
}
