//! How the Sound Blaster finds the IRQ and the DMA channel that a program uses, and its older models.

use jitdos::jit::SegOff;
use jitdos::{BlasterModel, Cards};

use crate::blaster::{PLAY, is_requested, mixer, program_dma};
use crate::sound::listening;
use crate::support::Pc;

const DSP: u16 = 0x22C;
const COUNTS: SegOff = SegOff::new(0x6000, 0x100);

fn with_cards(change: impl FnOnce(&mut Cards)) -> Pc {
    let mut config = listening();
    change(&mut config.cards);
    Pc::with_config(config)
}

/// Hooks and unmasks an IRQ of the first controller. Its handler counts in the byte of that number.
fn listen(pc: &mut Pc, irq: u8) {
    // inc byte [cs:100h + irq]; pusha; mov dx, 22Eh; in al, dx; mov al, 20h; out 20h, al; popa; iret
    let handler = [0x2E, 0xFE, 0x06, irq, 1, 0x60, 0xBA, 0x2E, 2, 0xEC, 0xB0, 0x20, 0xE6, 0x20, 0x61, 0xCF];
    pc.write(SegOff::new(0x6000, 16 * u16::from(irq)), &handler);
    pc.write(SegOff::new(0, 4 * (8 + u16::from(irq))), &[16 * irq, 0, 0, 0x60]);
    let mask = pc.input(0x21);
    pc.out(0x21, &[mask & !(1 << irq)]);
}

/// How often IRQ 5 and IRQ 7 have been served, after a moment more.
fn served(pc: &mut Pc) -> [u8; 2] {
    pc.wait_ms(20);
    [5, 7].map(|irq| pc.read(COUNTS.plus(irq), 1)[0])
}

#[test]
fn it_interrupts_where_the_program_listens_unless_its_irq_is_fixed() {
    let cases: [(&[u8], _, _); 5] = [
        (&[5], None, [1, 0]),
        (&[7], None, [0, 1]),
        (&[5, 7], None, [0, 1]),
        (&[5], Some(7), [0, 0]),
        (&[5, 7], Some(5), [1, 0]),
    ];
    for (irqs, fixed, expected) in cases {
        let mut pc = with_cards(|cards| cards.blaster_irq = fixed);
        irqs.iter().for_each(|&irq| listen(&mut pc, irq));
        pc.out(DSP, &[0xF2]);
        assert_eq!(served(&mut pc), expected, "{irqs:?}, {fixed:?}");
    }
}

#[test]
fn it_keeps_the_irq_that_it_has_found_until_it_is_reset() {
    let mut pc = Pc::new();
    listen(&mut pc, 5);
    pc.out(DSP, &[0xF2]);
    assert_eq!((served(&mut pc), mixer(&mut pc, 0x80)), ([1, 0], 0x02));
    listen(&mut pc, 7);
    pc.out(DSP, &[0xF2]);
    assert_eq!(served(&mut pc), [2, 0]);
    pc.out(0x226, &[1, 0]);
    pc.out(DSP, &[0xF2]);
    assert_eq!(served(&mut pc), [2, 1]);
}

#[test]
fn an_interrupt_that_nobody_listened_for_does_not_wait_for_the_next_driver() {
    let mut pc = Pc::new();
    pc.out(DSP, &[0xF2]);
    pc.wait_ms(1);
    listen(&mut pc, 7);
    assert_eq!(served(&mut pc), [0, 0]);
}

#[test]
fn it_plays_from_the_channel_that_the_program_has_set_up_unless_that_is_fixed() {
    let cases: [(&[u8], _, _); 3] =
        [(&[0x14, 99, 0], None, true), (&[0xB0, 0, 49, 0], None, true), (&[0x14, 99, 0], Some(1), false)];
    for (command, fixed, plays) in cases {
        let mut pc = with_cards(|cards| cards.blaster_dma = fixed);
        program_dma(&mut pc, 3, PLAY, 100);
        pc.out(DSP, command);
        pc.wait_ms(20);
        assert_eq!(is_requested(&mut pc, 7), plays, "{command:?}, {fixed:?}");
    }
}

#[test]
fn a_test_of_a_few_samples_ends_within_a_short_loop_on_any_cpu() {
    let mut config = listening();
    config.speed = jitdos::Speed::Fixed(2_000_000);
    let mut pc = Pc::with_config(config);
    listen(&mut pc, 5);
    program_dma(&mut pc, 1, PLAY, 3);
    pc.out(DSP, &[0x14, 2]);
    pc.cpu_mut().set_ds(COUNTS.segment);
    // xor al, al; out dx, al; mov cx, 2000; again: cmp [105h], al; loope again
    let turns_left = pc.execute(&[0x30, 0xC0, 0xEE, 0xB9, 0xD0, 0x07, 0x38, 0x06, 5, 1, 0xE1, 0xFA]).cx();
    assert!((1000..1900).contains(&turns_left), "{turns_left}");
}

#[test]
fn each_model_has_its_own_version_mixer_and_opl() {
    for (model, version, mixers, opl_status) in [
        (BlasterModel::None, [0xFF; 2], [0xFF; 2], 6),
        (BlasterModel::Sb1, [1, 5], [0xFF; 2], 6),
        (BlasterModel::Sb2, [2, 1], [0xFF; 2], 6),
        (BlasterModel::SbPro, [3, 2], [0x99, 0xFF], 0),
        (BlasterModel::Sb16, [4, 5], [0x99, 0x98], 0),
    ] {
        let mut pc = with_cards(|cards| cards.blaster = model);
        pc.out(DSP, &[0xE1]);
        pc.out_indexed(0x224, 0x22, 0x99);
        let found = ([0; 2].map(|_| pc.input(0x22A)), [0x22, 0x30].map(|index| mixer(&mut pc, index)), pc.input(0x388));
        assert_eq!(found, (version, mixers, opl_status), "{model:?}");
    }
}
