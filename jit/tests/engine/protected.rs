//! Descriptors, privilege, paging, tasks and debug registers, against the values in Intel's manuals.

use jitdos_jit::{Exit, FpuMode, Model, Seg};

use crate::{
    rig::{HLT, Rig, code, engines},
    system::*,
};

const START: u32 = 0x10_0000;
const STACK: u32 = 0x18_0000;

/// A rig for each engine, about to run a listing of 32-bit code and then INT 80h. Every handler is a HLT.
fn each(cr0: u32, level: u16, listing: &str) -> impl Iterator<Item = Rig> {
    engines().iter().map(move |&compilation| {
        let mut rig = Rig::new(Model::Pentium4, FpuMode::Auto, compilation);
        let (cpu, memory) = rig.engine.parts();
        install(cpu, memory, cr0, |_| vec![HLT]);
        load_segments(cpu, memory, CODE + level, DATA + level);
        memory.write(START, &code(&format!("{listing}\nCD 80")));
        cpu.set_eip(START);
        cpu.set_esp(STACK);
        rig
    })
}

/// Runs to a handler, and gives its vector and the top of its stack.
fn trap<const N: usize>(rig: &mut Rig) -> (u32, [u32; N]) {
    let (eip, esp) = (rig.run().eip(), rig.cpu().esp());
    ((eip - HANDLERS) / HANDLER_SIZE, std::array::from_fn(|index| rig.engine.memory().read_u32(esp + 4 * index as u32)))
}

#[test]
fn a_segments_limit_and_rights_are_checked_to_the_byte() {
    let expands_down = 0x4097;
    for (rights, offset, faults) in [
        (0x4093, 0x7FC, false),
        (0x4093, 0x7FD, true),
        (0x4091, 0, true),
        (expands_down, 0x7FF, true),
        (expands_down, 0x800, false),
    ] {
        for mut rig in each(PROTECTED, 0, "B0 30 8E C0 26 89 0B ; mov al, SPARE; mov es, ax; mov [es:ebx], ecx") {
            define(rig.engine.memory_mut(), SPARE, descriptor(0x20_0000, 0x7FF, rights));
            rig.cpu().set_ebx(offset);
            let (vector, frame) = trap(&mut rig);
            assert_eq!((vector == 13).then_some(frame), faults.then_some([0, START + 4]), "{rights:X} {offset:X}");
        }
    }
}

#[test]
fn a_bad_selector_is_the_error_code_and_changes_nothing() {
    for (rights, load, vector) in [(0x4013, "1F", 11), (0x4013, "17", 12), (0x4099, "1F", 13), (0x40F3, "17", 13)] {
        for mut rig in each(PROTECTED, 0, &format!("6A 30 {load} ; push SPARE; pop ds or pop ss")) {
            define(rig.engine.memory_mut(), SPARE, descriptor(0, 0xFFFF, rights));
            let (found, [code, eip, _, _, pushed]) = trap(&mut rig);
            assert_eq!((found, code, eip, pushed), (vector, SPARE.into(), START + 2, SPARE.into()));
            assert_eq!((rig.cpu().ds(), rig.cpu().ss()), (DATA, DATA));
        }
    }
}

#[test]
fn level_3_may_not_do_what_is_the_systems() {
    for listing in ["F4", "FA", "0F 22 C0", "0F 06", "0F 30", "E6 FF"] {
        for mut rig in each(PROTECTED, USER, listing) {
            rig.engine.memory_mut().write_u8(TSS + 0x68 + 0x1F, 0x80);
            let (vector, [code, eip, cs, _, esp, ss]) = trap(&mut rig);
            assert_eq!((vector, code, eip, cs, esp, ss), (13, 0, START, 0x1B, STACK, 0x23), "{listing}");
        }
    }
    for mut rig in each(PROTECTED, USER, "E6 40 CD 21 ; a port that the task's map allows; int 21h") {
        assert_eq!((trap(&mut rig), rig.board.outputs.len()), ((13, [0x21 * 8 + 2]), 1));
    }
}

#[test]
fn a_call_gate_copies_parameters_to_the_inner_stack_and_a_return_drops_both() {
    for mut rig in each(PROTECTED, USER, "6A 07 9A 00 00 00 00 33 00 ; push 7; call SPARE:0") {
        let memory = rig.engine.memory_mut();
        define(memory, SPARE, gate(CODE, 0x11_0000, 0xEC, 1));
        memory.write(0x11_0000, &code("8B 44 24 08 89 E3 CA 04 00 ; mov eax, [esp+8]; mov ebx, esp; retf 4"));
        let (vector, [_, _, _, esp]) = trap(&mut rig);
        assert_eq!((vector, esp, rig.cpu().eax(), rig.cpu().ebx()), (0x80, STACK, 7, INNER_STACK - 20));
    }
}

#[test]
fn a_store_that_runs_into_an_absent_page_writes_nothing() {
    for mut rig in each(PAGED, USER, "48 A3 FE 0F 20 00 ; dec eax; mov [200FFEh], eax") {
        rig.engine.memory_mut().write_u32(entry_of(0, 0x20_1000), 0);
        assert_eq!((trap(&mut rig), rig.cpu().control(2)), ((14, [6, START + 1]), 0x20_1000));
        assert_eq!(rig.engine.memory().read_u16(0x20_0FFE), 0);
    }
}

#[test]
fn pages_become_accessed_and_dirty_and_only_wp_keeps_the_system_from_writing() {
    for (write_protect, vector, bits) in [(0, 0x80, 0x65), (1 << 16, 14, 0x25)] {
        for mut rig in each(PAGED | write_protect, 0, "A1 00 00 20 00 A3 00 00 20 00 ; a load, and then a store") {
            rig.engine.memory_mut().write_u32(entry_of(0, 0x20_0000), 0x30_0005);
            assert_eq!((trap::<0>(&mut rig).0, rig.engine.memory().read_u8(entry_of(0, 0x20_0000))), (vector, bits));
        }
    }
}

#[test]
fn a_large_page_needs_cr4() {
    for (cr4, vector, value) in [(0x10, 0x80, 0x1234), (0, 14, 0)] {
        for mut rig in each(PAGED, 0, "A1 00 50 40 00 ; mov eax, [405000h]") {
            rig.cpu().set_control(4, cr4);
            rig.engine.memory_mut().write_u32(DIRECTORIES[0] + 4, 0x80_0083);
            rig.engine.memory_mut().write_u32(0x80_5000, 0x1234);
            assert_eq!((trap::<0>(&mut rig).0, rig.cpu().eax()), (vector, value));
        }
    }
}

#[test]
fn compiled_code_outlives_a_change_of_cr3_and_is_never_taken_for_other_code() {
    // call 200000h; mov cr3, ebx; xchg ebx, edx; loop
    for mut rig in each(PAGED, 0, "E8 FB FF 0F 00 0F 22 DB 87 DA E2 F4") {
        let (cpu, memory) = rig.engine.parts();
        memory.write(0x20_0000, &code("46 C3 ; inc esi; ret"));
        memory.write(0x30_0000, &code("47 C3 ; inc edi; ret"));
        memory.write_u32(entry_of(1, 0x20_0000), 0x30_0007);
        cpu.set_ebx(DIRECTORIES[1]);
        cpu.set_edx(DIRECTORIES[0]);
        cpu.set_ecx(2000);
        trap::<0>(&mut rig);
        assert_eq!((rig.cpu().esi(), rig.cpu().edi()), (1000, 1000));
        assert!(rig.engine.stats().regions < 20, "{:?}", rig.engine.stats());
    }
}

#[test]
fn iret_enters_virtual_8086_mode_and_a_sensitive_instruction_leaves_it() {
    // GS, FS, DS, ES, SS, ESP, EFLAGS with VM, CS and EIP; iretd
    for mut rig in each(PAGED, 0, "6A 04 6A 03 6A 02 6A 01 6A 50 6A 70 68 02 00 02 00 68 00 30 00 00 6A 00 CF") {
        rig.engine.memory_mut().write(0x3_0000, &code("8C D8 9C ; mov ax, ds; pushf"));
        assert_eq!(trap(&mut rig), (13, [0, 2, 0x3000, 0x3_0002, 0x70, 0x50, 1, 2, 3, 4]));
        assert_eq!((rig.cpu().ax(), rig.cpu().ds(), rig.cpu().is_virtual_8086()), (2, 0, false));
    }
}

#[test]
fn a_called_task_has_its_own_registers_and_iret_comes_back() {
    const OTHER: u32 = 0xB000;
    for mut rig in each(PROTECTED, 0, "B0 01 9A 00 00 00 00 30 00 ; mov al, 1; call SPARE:0") {
        let memory = rig.engine.memory_mut();
        define(memory, SPARE, descriptor(OTHER, 0x67, 0x89));
        memory.write(0x11_0000, &code("40 CF ; inc eax; iretd"));
        for (offset, value) in [(0x20, 0x11_0000), (0x28, 41), (0x4C, CODE.into()), (0x50, DATA.into())] {
            memory.write_u32(OTHER + offset, value);
        }
        assert_eq!((trap::<0>(&mut rig).0, rig.cpu().eax(), rig.cpu().control(0) & 8), (0x80, 1, 8));
        let memory = rig.engine.memory();
        assert_eq!(
            (memory.read_u16(OTHER), memory.read_u32(OTHER + 0x28), memory.read_u8(GDT + 0x35)),
            (TASK, 42, 0x89)
        );
    }
}

#[test]
fn a_fault_with_no_handler_doubles_and_then_shuts_the_processor_down() {
    for has_double_fault_handler in [true, false] {
        for mut rig in each(PROTECTED, 0, "F7 F1 ; div ecx") {
            rig.engine.memory_mut().write_u32(IDT + 4, 0);
            if has_double_fault_handler {
                assert_eq!(trap(&mut rig), (8, [0]));
            } else {
                rig.engine.memory_mut().write_u32(IDT + 8 * 8 + 4, 0);
                assert_eq!(rig.run_for(100), Exit::Shutdown);
            }
            assert_eq!(rig.cpu().last_fault().map(|fault| (fault.vector, fault.address.offset)), Some((0, START)));
        }
    }
}

#[test]
fn a_jump_past_the_codes_limit_faults_at_the_jump() {
    for listing in ["90 E9 00 10 00 00", "48 FF E0 ; dec eax; jmp eax"] {
        for mut rig in each(PROTECTED, 0, listing) {
            let (cpu, memory) = rig.engine.parts();
            define(memory, SPARE, descriptor(0, START / PAGE, CODE_32));
            load_segments(cpu, memory, SPARE, DATA);
            assert_eq!(trap(&mut rig), (13, [0, START + 1]));
        }
    }
}

#[test]
fn a_large_limit_stays_in_real_mode() {
    for mut rig in Rig::each(Model::I386, "66 67 A1 00 00 20 00 ; mov eax, [dword 200000h]") {
        let (cpu, memory) = rig.engine.parts();
        memory.set_a20(true);
        memory.write_u32(0x20_0000, 0x1234_5678);
        cpu.set_control(0, PROTECTED);
        cpu.set_segment(Seg::Ds, jitdos_jit::Segment::from_descriptor(DATA, descriptor(0, 0xF_FFFF, DATA_32)));
        cpu.set_control(0, 0);
        cpu.set_ds(0);
        assert_eq!((rig.run_to_interrupt(), rig.cpu().eax()), (None, 0x1234_5678));
    }
}

#[test]
fn a_data_breakpoint_traps_after_its_instruction_and_a_code_breakpoint_faults_before() {
    for (address, control, resume) in [(0x20_0002, 0x1_0001, START + 9), (START + 9, 1, START + 9)] {
        for mut rig in each(PROTECTED, 0, "0F 23 FB 90 A3 00 00 20 00 ; mov dr7, ebx; nop; mov [200000h], eax") {
            rig.cpu().set_debug_register(0, address);
            rig.cpu().set_ebx(control);
            assert_eq!((trap(&mut rig), rig.cpu().debug_register(6) & 0xF), ((1, [resume]), 1));
        }
    }
}

#[test]
fn sysexit_and_sysenter_cross_between_levels() {
    let listing = "B9 74 01 00 00 B0 08 0F 30 ; SYSENTER's CS
        41 B8 00 60 00 00 0F 30              ; its ESP
        41 B8 00 01 11 00 0F 30              ; its EIP
        BA 00 00 11 00 0F 35                 ; mov edx, 110000h; sysexit";
    for mut rig in each(PROTECTED, 0, listing) {
        rig.engine.memory_mut().write(0x11_0000, &code("8C CB 0F 34 ; mov ebx, cs; sysenter"));
        rig.engine.memory_mut().write(0x11_0100, &[HLT]);
        let cpu = rig.run();
        assert_eq!((cpu.ebx(), cpu.cs(), cpu.ss(), cpu.esp(), cpu.eip()), (0x1B, CODE, DATA, 0x6000, 0x11_0101));
    }
}

#[test]
fn alignment_is_checked_only_at_level_3_with_both_bits_set() {
    for (mask, level, vector) in [(1 << 18, USER, 17), (0, USER, 0x80), (1 << 18, 0, 0x80)] {
        for mut rig in each(PROTECTED | mask, level, "68 00 00 04 00 9D A1 01 00 20 00 ; set AC; mov eax, [200001h]") {
            assert_eq!(trap::<0>(&mut rig).0, vector);
        }
    }
}
