//! The game port, at 201h and through INT 15h.

use jitdos::jit::Reg::{Ax, Cx, Dx};
use jitdos::jit::{Compilation, Flag};
use jitdos::{Joystick, Key, Speed};

use crate::support::{self, Pc};

fn bios_axes(pc: &mut Pc) -> [u16; 2] {
    let cpu = pc.int(0x15, &[(Ax, 0x8400), (Dx, 1)]);
    [cpu.ax(), cpu.bx()]
}

#[test]
fn with_nothing_plugged_in_the_one_shots_never_end() {
    let mut pc = Pc::new();
    pc.out(0x201, &[0]);
    pc.wait_ms(10);
    assert_eq!((pc.input(0x201), bios_axes(&mut pc)), (0xFF, [0, 0]));
}

#[test]
fn a_count_of_reads_gives_the_position_however_fast_the_cpu_is() {
    for (x, reads) in [(-1.0, 24..=26), (0.0, 570..=576), (1.0, 1118..=1126)] {
        let mut config = support::config(Compilation::Never);
        config.speed = Speed::Fixed(1_000_000);
        let (mut pc, mut joystick) = (Pc::with_config(config), Joystick::default());
        joystick.axes[0] = x;
        pc.machine.set_joystick(Some(joystick));
        pc.set(&[(Cx, 0), (Dx, 0x201)]);
        // out dx, al; again: inc cx; in al, dx; test al, 1; jnz again
        let count = pc.execute(&[0xEE, 0x41, 0xEC, 0xA8, 1, 0x75, 0xFA]).cx();
        assert!(reads.contains(&count), "{x} gave {count}");
    }
}

#[test]
fn keys_can_be_the_joystick_and_are_then_not_typed() {
    let mut pc = Pc::new();
    pc.machine.set_joystick_keys(true);
    assert_eq!(pc.int(0x11, &[]).ax() & 0x1000, 0x1000);
    pc.machine.press(Key::extended(0x4D));
    pc.machine.press(Key::new(0x2D));
    pc.wait_ms(10);
    assert_eq!((bios_axes(&mut pc), pc.input(0x201)), ([255, 130], 0xD0));
    assert_eq!(pc.int(0x15, &[(Ax, 0x8400), (Dx, 0)]).al(), 0xD0);
    assert!(pc.int(0x16, &[(Ax, 0x0100)]).flag(Flag::Zero));
    pc.machine.release_all();
    assert_eq!((bios_axes(&mut pc), pc.input(0x201)), ([130, 130], 0xF0));
}
