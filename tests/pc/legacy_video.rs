//! The CGA, the Hercules card and the Tandy 1000: as cards, and as the VGA imitates the first two.

use jitdos::VideoCard::{self, Cga, Composite, Hercules, Tandy, Vga};
use jitdos::jit::Reg::{Ax, Bx, Cx, Dx};
use jitdos::jit::SegOff;

use crate::sound::{listening, pitch};
use crate::support::Pc;

const COLOUR: SegOff = SegOff::new(0xB800, 0);
const MONOCHROME: SegOff = SegOff::new(0xB000, 0);

fn with_card(card: VideoCard, mode: u8) -> Pc {
    let mut config = listening();
    config.cards.video = card;
    let mut pc = Pc::with_config(config);
    pc.int(0x10, &[(Ax, mode.into())]);
    pc
}

fn row(pc: &mut Pc, y: usize, count: usize) -> Vec<u32> {
    let picture = pc.picture();
    (0..count).map(|x| picture.at(x, y)).collect()
}

#[test]
fn an_older_card_has_a_text_screen_and_answers_none_of_the_vgas_calls() {
    for (card, mode, size) in [(Cga, 3, (640, 200)), (Tandy, 3, (640, 200)), (Hercules, 7, (720, 350))] {
        let mut pc = with_card(card, 3);
        pc.int(0x10, &[(Ax, 0x0E41)]);
        assert_eq!((pc.text().as_str(), pc.picture().size(), pc.int(0x10, &[(Ax, 0x0F00)]).al()), ("A\n", size, mode));
        assert!(pc.picture().lit().len() > 20);
        assert_eq!(pc.int(0x10, &[(Ax, 0x1A00)]).al(), 0);
        assert_eq!(pc.int(0x10, &[(Ax, 0x1200), (Bx, 0x10)]).bl(), 0x10);
        assert_eq!(pc.input(0x3CC), 0xFF);
    }
}

#[test]
fn the_colour_port_chooses_the_palette_and_the_background() {
    for card in [Cga, Vga] {
        let mut pc = with_card(card, 4);
        pc.store(COLOUR.plus(0x2000), &[0b0001_1011]);
        assert_eq!(row(&mut pc, 1, 4), [0, 0x55FFFF, 0xFF55FF, 0xFFFFFF]);
        pc.out(0x3D9, &[0x01]);
        assert_eq!(row(&mut pc, 1, 4), [0x0000AA, 0x00AA00, 0xAA0000, 0xAA5500]);
        pc.out(0x3D8, &[0x2E]);
        assert_eq!(row(&mut pc, 1, 4), [0x0000AA, 0x00AAAA, 0xAA0000, 0xAAAAAA]);
    }
}

#[test]
fn rows_of_two_lines_give_160_by_100() {
    for card in [Cga, Vga] {
        let mut pc = with_card(card, 3);
        pc.out(0x3D8, &[0x01]);
        for (register, value) in [(4, 0x7F), (6, 0x64), (7, 0x70), (9, 0x01)] {
            pc.out_indexed(0x3D4, register, value);
        }
        pc.out(0x3D8, &[0x09]);
        pc.store(COLOUR.plus(99 * 160), &[0xDE, 0x9E]);
        let picture = pc.picture();
        assert_eq!((picture.size(), picture.at(0, 199), picture.at(7, 198)), ((640, 200), 0x5555FF, 0xFFFF55));
    }
}

#[test]
fn a_vga_stays_itself_when_the_mode_port_only_repeats_its_mode_and_comes_back_for_its_own_ports() {
    let mut pc = with_card(Vga, 3);
    pc.out(0x3D8, &[0x09]);
    assert_eq!(pc.picture().size(), (720, 400));
    pc.out(0x3D8, &[0x0A]);
    assert_eq!(pc.machine.text_screen(), None);
    pc.out(0x3C8, &[0]);
    assert_eq!(pc.picture().size(), (720, 400));
}

#[test]
fn fine_patterns_are_colours_on_a_television() {
    let channels = |pc: &mut Pc, pattern: u8| {
        pc.store(COLOUR, &[pattern * 0x11; 8]);
        let [_, red, green, blue] = pc.picture().at(30, 0).to_be_bytes();
        [red, green, blue].map(|level| level / 0x60)
    };
    for card in [Vga, Cga, Composite] {
        let mut pc = with_card(card, 6);
        pc.out(0x3D8, &[0x1A]);
        // Black, white, grey, blue, orange and green.
        let expected = [[0, 0, 0], [2, 2, 2], [1, 1, 1], [0, 1, 2], [2, 1, 0], [0, 2, 0]];
        assert_eq!([0x0, 0xF, 0x5, 0x3, 0xC, 0x9].map(|pattern| channels(&mut pc, pattern)), expected);
    }
}

#[test]
fn hercules_graphics_have_four_banks_and_two_pages() {
    for card in [Hercules, Vga] {
        let mut pc = with_card(card, 3);
        pc.out(0x3BF, &[3]);
        for (register, value) in (0..).zip([0x35, 0x2D, 0x2E, 0x07, 0x5B, 0x02, 0x57, 0x57, 0x02, 0x03]) {
            pc.out_indexed(0x3B4, register, value);
        }
        pc.write(MONOCHROME, &[0; 0x1_0000]);
        pc.store(MONOCHROME.plus(3 * 0x2000 + 86 * 90 + 89), &[0x01]);
        pc.store(COLOUR.plus(90), &[0x80]);
        pc.out(0x3B8, &[0x0A]);
        assert_eq!((pc.picture().size(), pc.picture().lit()), ((720, 348), vec![(719, 347)]));
        pc.out(0x3B8, &[0x8A]);
        assert_eq!(pc.picture().lit(), [(0, 4)]);
    }
}

#[test]
fn a_hercules_card_is_known_by_its_vertical_sync_fifty_times_a_second() {
    let mut pc = with_card(Hercules, 7);
    // mov dx, 3BAh; high: in al, dx; test al, al; jns high; low: in al, dx; test al, al; js low; inc bp; jmp high
    pc.begin(&[0xBA, 0xBA, 3, 0xEC, 0x84, 0xC0, 0x79, 0xFB, 0xEC, 0x84, 0xC0, 0x78, 0xFB, 0x45, 0xEB, 0xF3]);
    pc.cpu_mut().set_bp(0);
    pc.wait_ms(1000);
    assert!((49..=51).contains(&pc.cpu().bp()), "{}", pc.cpu().bp());
}

#[test]
fn the_usual_search_for_a_hercules_card_outlasts_a_frame() {
    for (card, is_found) in [(Hercules, true), (Vga, false)] {
        let mut pc = with_card(card, 3);
        pc.set(&[(Dx, 0x3BA), (Cx, 0x8000)]);
        // in al, dx; mov ah, al; again: in al, dx; xor al, ah; test al, 80h; loopz again
        assert_eq!(pc.execute(&[0xEC, 0x88, 0xC4, 0xEC, 0x30, 0xE0, 0xA8, 0x80, 0xE1, 0xF9]).cx() > 0, is_found);
    }
}

#[test]
fn a_tandy_has_three_modes_of_its_own_and_a_palette() {
    for (mode, width, colour) in [(0x08, 160, 0x0E), (0x09, 320, 0x0E), (0x0A, 640, 0x02)] {
        let mut pc = with_card(Tandy, mode);
        pc.int(0x10, &[(Ax, 0x0C00 | colour), (Cx, width - 2), (Dx, 199)]);
        assert_eq!(u16::from(pc.int(0x10, &[(Ax, 0x0D00)]).al()), colour);
        pc.int(0x10, &[(Ax, 0x1000), (Bx, 0x0400 | colour)]);
        let (picture, x) = (pc.picture(), usize::from(width) - 2);
        assert_eq!((picture.size(), picture.lit(), picture.at(x, 199)), ((x + 2, 200), vec![(x, 199)], 0xAA0000));
    }
    let mut pc = with_card(Vga, 9);
    assert_eq!(pc.machine.take_warnings(), ["this video card has no mode 09h: try --video tandy"]);
}

#[test]
fn a_tandy_shows_one_page_while_another_is_drawn() {
    let mut pc = with_card(Tandy, 9);
    assert_eq!(pc.read(SegOff::new(0xF000, 0xC000), 1), [0x21]);
    pc.store(COLOUR, &[0xF0]);
    pc.int(0x10, &[(Ax, 0x0581), (Bx, 4)]);
    pc.store(COLOUR, &[0x0F]);
    assert_eq!(pc.picture().lit(), [(0, 0)]);
    pc.out(0x3DF, &[0xF4]);
    assert_eq!((pc.picture().lit(), pc.fetch(COLOUR)), (vec![(1, 0)], 0xF0));
}

#[test]
fn a_tandys_sound_chip_plays_on_any_pc_until_it_is_attenuated() {
    let mut pc = with_card(Vga, 3);
    pc.out(0xC0, &[0xAE, 0x0F, 0xB0]);
    assert_eq!(pitch(&mut pc), 440);
    pc.out(0xC0, &[0xBF]);
    pc.wait_ms(500);
    pc.machine.take_sound();
    pc.wait_ms(100);
    assert_eq!(pc.machine.take_sound(), None);
}
