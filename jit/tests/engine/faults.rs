//! What has been committed when an instruction faults, as recorded from real chips.

use jitdos_jit::Model;

use crate::rig::{Rig, STACK_TOP};

#[test]
fn only_the_286_has_popped_when_the_store_of_a_pop_faults() {
    for (model, popped) in [(Model::I286, 2), (Model::I386, 0)] {
        for mut rig in Rig::each(model, "4E 8F 04 ; dec si; pop word [si]") {
            assert_eq!((rig.run_to_interrupt(), rig.cpu().sp()), (Some((13, 1)), STACK_TOP + popped - 6));
        }
    }
}

#[test]
fn an_8086_has_subtracted_zero_from_zero_when_aam_0_faults() {
    for mut rig in Rig::each(Model::I8086, "D4 00 ; aam 0") {
        rig.cpu().set_flags(0xFC43);
        rig.cpu().set_ax(0x1234);
        assert_eq!((rig.run_to_interrupt(), rig.cpu().ax()), (Some((0, 2)), 0x1234));
        assert_eq!((rig.cpu().flags(), rig.stack_word(2)), (0xF446, 0xF446));
    }
}
