//! Interrupts, exceptions, HLT, the trap flag, budgets and breakpoints.

use jitdos_jit::{Exit, Flag, Model};

use crate::rig::{ORIGIN, Rig};

#[test]
fn an_interrupt_waits_for_the_instruction_after_sti() {
    for mut rig in Rig::each(Model::I686, "90 FB 40 40 ; nop; sti; inc ax; inc ax") {
        rig.request(8, false);
        assert_eq!(rig.run_to_interrupt(), Some((8, 3)));
    }
}

#[test]
fn an_interrupt_waits_for_the_instruction_after_a_load_of_ss() {
    for mut rig in Rig::each(Model::I686, "16 17 40 40 ; push ss; pop ss; inc ax; inc ax") {
        rig.run_for(2);
        rig.request(8, true);
        assert_eq!(rig.run_to_interrupt(), Some((8, 3)));
    }
}

#[test]
fn a_rep_can_be_interrupted_between_elements() {
    for mut rig in Rig::each(Model::I686, "B9 E8 03 BF 00 40 F3 AA ; mov cx, 1000; mov di, 4000h; rep stosb") {
        assert_eq!(rig.run_for(302), Exit::Budget);
        rig.request(8, true);
        assert_eq!(rig.run_to_interrupt(), Some((8, 6)));
        assert_eq!((rig.cpu().cx(), rig.cpu().di()), (700, 0x4000 + 300));
    }
}

#[test]
fn a_rep_costs_a_cycle_an_element_and_counts_as_one_instruction() {
    for mut rig in Rig::each(Model::I686, "B9 E8 03 BF 00 40 F3 AA EE ; ... out dx, al") {
        rig.run();
        assert_eq!((rig.board.outputs[0].2, rig.engine.stats().instructions), (1003, 5));
    }
}

#[test]
fn a_halted_processor_spends_nothing_until_an_interrupt_wakes_it() {
    for mut rig in Rig::each(Model::I686, "F4 ; hlt") {
        rig.run();
        assert_eq!((rig.run_for(100), rig.engine.cycles()), (Exit::Halted, 1));
        rig.request(9, true);
        assert_eq!(rig.run_to_interrupt(), Some((9, 1)));
    }
}

#[test]
fn the_trap_comes_after_the_instruction_that_follows_popf() {
    for mut rig in Rig::each(Model::I686, "68 00 01 9D 40 40 ; push 100h; popf; inc ax; inc ax") {
        assert_eq!(rig.run_to_interrupt(), Some((1, 5)));
        assert!(!rig.cpu().flag(Flag::Trap));
    }
}

#[test]
fn a_divide_error_returns_past_the_instruction_only_before_the_286() {
    for (model, resume) in [(Model::I8086, 3), (Model::I186, 3), (Model::I286, 1), (Model::I686, 1)] {
        for mut rig in Rig::each(model, "90 F7 F1 ; nop; div cx") {
            assert_eq!(rig.run_to_interrupt(), Some((0, resume)));
            assert_eq!(rig.cpu().last_fault().map(|fault| fault.address.narrow()), Some(ORIGIN.plus(1)));
        }
    }
}

#[test]
fn every_budget_is_spent_exactly() {
    for mut rig in Rig::each(Model::I686, "66 40 90 EB FB ; again: inc eax; nop; jmp again") {
        let total: u64 = (1..200).inspect(|&budget| assert_eq!(rig.run_for(budget), Exit::Budget)).sum();
        assert_eq!((rig.engine.cycles(), rig.cpu().eax()), (total, total.div_ceil(3) as u32));
    }
}

#[test]
fn a_breakpoint_stops_a_loop_that_is_already_hot() {
    for mut rig in Rig::each(Model::I686, "40 43 EB FC ; again: inc ax; inc bx; jmp again") {
        rig.run_for(3000);
        rig.engine.set_breakpoints(&[ORIGIN.linear() + 1]);
        for turn in 1001..1004 {
            assert_eq!((rig.run_for(3000), rig.cpu().ax(), rig.cpu().bx()), (Exit::Breakpoint, turn, turn - 1));
        }
    }
}

#[test]
fn a_probe_tells_a_wait_from_work() {
    for (listing, turn) in [("50 58 EB FC ; push ax; pop ax", Some(3)), ("FE 06 00 20 EB FA ; inc byte [2000h]", None)]
    {
        for mut rig in Rig::each(Model::I686, listing) {
            rig.run_for(30);
            assert_eq!(rig.engine.probe_spin(&mut rig.board, 100).1, turn);
        }
    }
}

#[test]
fn a_probe_sees_what_a_trap_pushes() {
    const HANDLER: u32 = 0x700;
    const IRET: u8 = 0xCF;
    for mut rig in Rig::each(Model::I686, &"90 ".repeat(100)) {
        rig.engine.memory_mut().write_u32(4, HANDLER);
        rig.engine.memory_mut().write_u8(HANDLER, IRET);
        rig.cpu().set_flag(Flag::Trap, true);
        rig.run_for(11);
        assert_eq!(rig.cpu().eip(), HANDLER);
        assert_eq!(rig.engine.probe_spin(&mut rig.board, 50).1, None);
    }
}
