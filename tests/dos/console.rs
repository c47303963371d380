//! Standard input and output.

use jitdos::jit::Reg::Dx;
use jitdos::jit::SegOff;
use jitdos::{Key, Status};

use crate::rig::{DATA, Dos, exits_with};

fn line(dos: &mut Dos) -> Vec<u8> {
    dos.pc.write(DATA, &[20, 0]);
    dos.al(0x0A00, &[(Dx, DATA.offset)]);
    let length = dos.pc.read(DATA, 2)[1];
    dos.pc.read(DATA.plus(2), length.into()).to_vec()
}

#[test]
fn redirected_bytes_pass_unchanged() {
    let bytes: Vec<u8> = (0..=255).collect();
    let mut dos = Dos::with_input(&bytes);
    assert_eq!((dos.read(0, 1000), dos.read(0, 1000)), (bytes.clone(), vec![]));
    assert_eq!((dos.write(1, &bytes), dos.write(2, b"error")), (Ok(256), Ok(5)));
    assert_eq!((dos.console.output(), dos.console.errors()), (bytes, b"error".to_vec()));
}

#[test]
fn a_line_ends_with_cr_lf_both_or_the_input() {
    let mut dos = Dos::with_input(b"one\rtwo\nthree\r\n\nlast");
    assert_eq!([0; 5].map(|_| line(&mut dos)), [&b"one"[..], b"two", b"three", b"", b"last"]);
}

#[test]
fn a_status_check_leaves_the_next_line_whole() {
    let mut dos = Dos::with_input(b"one\r\ntwo\r\n");
    for expected in [b"one", b"two"] {
        assert_eq!(dos.al(0x0B00, &[]), 0xFF);
        assert_eq!(line(&mut dos), expected);
    }
    assert_eq!(dos.al(0x0B00, &[]), 0);
}

#[test]
fn waiting_for_a_key_after_the_input_has_ended_is_a_fault() {
    for (function, interrupt) in [(0x01, 0x21), (0x07, 0x21), (0x08, 0x21), (0x00, 0x16)] {
        let mut dos = Dos::with_input(b"a");
        dos.pc.begin(&[0xB4, function, 0xCD, interrupt, 0xEB, 0xFA]);
        assert!(matches!(dos.finish(), Status::Faulted(fault) if fault.to_string().contains("input has ended")));
    }
}

#[test]
fn ctrl_c_calls_the_programs_handler() {
    let mut dos = Dos::with_input(b"");
    dos.pc.machine.set_keys_may_come(true);
    dos.pc.write(DATA, &exits_with(23));
    dos.al(0x2523, &[(Dx, DATA.offset)]);
    dos.pc.begin(&[0xB4, 0x08, 0xCD, 0x21, 0xEB, 0xFA]);
    dos.pc.machine.press(Key::new(0x1D));
    dos.pc.machine.press(Key::new(0x2E));
    assert_eq!(dos.finish(), Status::Exited(23));
}

#[test]
fn printing_needs_no_screen_but_video_memory_does() {
    let mut dos = Dos::with_input(b"");
    dos.write(1, b"text\r\n").unwrap();
    assert_eq!((dos.pc.text(), dos.pc.machine.screen_needed()), ("text\n".into(), false));
    dos.pc.store(SegOff::new(0xB800, 1000), b"x");
    assert!(dos.pc.machine.screen_needed());
}
