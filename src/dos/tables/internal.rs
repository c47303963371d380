//! INT 2Fh AH=12h: the routines that DOS lends to its extensions, by which programs also find their way into its tables.

use jitdos_jit::{Cpu, Memory, SegOff};

use super::{directories, files};
use crate::dos::Dos;
use crate::dos::error::{Detour, DosError, Reply};
use crate::dos::fs::MAX_OPEN_FILES;
use crate::dos::guest::{Pointers, Structures};
use crate::dos::layout::{DRIVE_COUNT, LIST_OF_LISTS, NUL_DEVICE, list};
use crate::dos::process::Psp;
use crate::service::Call;

/// Where the word that the caller pushed is, above what INT pushed.
const ARGUMENT: u16 = 6;

fn set_es_di(cpu: &mut Cpu, pointer: SegOff) {
    cpu.set_es(pointer.segment);
    cpu.set_di(pointer.offset);
}

fn length_with_zero(memory: &Memory, text: SegOff) -> u16 {
    (memory.read_until(text, 0, usize::MAX).len() + 1) as u16
}

impl Dos {
    pub(in crate::dos) fn internal_routine(&mut self, call: &mut Call) -> Reply {
        self.show_tables(call.memory);
        let argument = call.memory.read_u8(call.cpu.stack().plus(ARGUMENT).linear());
        let reply = match call.cpu.al() {
            0x16 => find_file(call),
            0x17 => find_directory(call, argument),
            0x20 => find_handle(call),
            0x21 => self.storage.true_name(call),
            0x26 => {
                call.cpu.set_al(call.cpu.cl());
                self.storage.open_file(call)
            }
            0x27 => self.storage.close_file(call),
            0x28 | 0x2B => {
                let is_seek = call.cpu.al() == 0x28;
                call.cpu.set_ax(call.cpu.bp());
                if is_seek { self.seek(call) } else { self.ioctl(call) }
            }
            0x29 => self.read_file(call),
            _ => return self.unfailing_routine(call, argument),
        };
        call.set_carry(reply.is_err());
        if let Err(Detour::Error(error)) = reply {
            call.cpu.set_ax(error as u16);
        }
        Ok(())
    }

    fn unfailing_routine(&mut self, call: &mut Call, argument: u8) -> Reply {
        let normal = |byte: u8| if byte == b'/' { b'\\' } else { self.code_page.to_upper(byte) };
        let normal_path = |at| call.memory.read_path(at).into_iter().map(normal).collect::<Vec<_>>();
        match call.cpu.al() {
            0x00 => call.cpu.set_al(0xFF),
            0x02 => call.cpu.set_es_bx(SegOff::new(0, u16::from(argument) * 4)),
            0x03 => call.cpu.set_ds(LIST_OF_LISTS.segment),
            0x04 => {
                call.cpu.set_al(if argument == b'/' { b'\\' } else { argument });
                call.set_zero(b"/\\".contains(&argument));
            }
            0x11 => call.memory.write_text(call.cpu.es_di().linear(), &normal_path(call.cpu.ds_si())),
            0x12 => call.cpu.set_cx(length_with_zero(call.memory, call.cpu.es_di())),
            0x13 => call.cpu.set_al(self.code_page.to_upper(argument)),
            0x14 => call.set_zero(call.cpu.ds_si() == call.cpu.es_di()),
            0x1A => self.take_drive_letter(call),
            0x1E => call.set_zero(normal_path(call.cpu.ds_si()) == normal_path(call.cpu.es_di())),
            0x25 => call.cpu.set_cx(length_with_zero(call.memory, call.cpu.ds_si())),
            0x2C => {
                let second = call.memory.read_far(NUL_DEVICE.linear());
                call.cpu.set_bx(second.segment);
                call.cpu.set_ax(second.offset);
            }
            0x2D => call.cpu.set_ax(self.session.last_error.map_or(0, |error| error as u16)),
            _ => {}
        }
        Ok(())
    }

    /// Gives 0 for a path with no drive, and FFh for one with no letter before its colon.
    fn take_drive_letter(&self, call: &mut Call) {
        let number = match call.memory.read_array(call.cpu.ds_si().linear()) {
            [letter, b':'] if letter != 0 => {
                call.cpu.set_si(call.cpu.si().wrapping_add(2));
                if letter.is_ascii_alphabetic() { letter.to_ascii_uppercase() - b'@' } else { 0xFF }
            }
            _ => 0,
        };
        call.cpu.set_al(number);
    }
}

fn find_file(call: &mut Call) -> Reply {
    if usize::from(call.cpu.bx()) >= MAX_OPEN_FILES {
        return Err(DosError::InvalidHandle.into());
    }
    set_es_di(call.cpu, files::entry(call.cpu.bl()));
    Ok(())
}

fn find_directory(call: &mut Call, drive: u8) -> Reply {
    if drive >= DRIVE_COUNT {
        return Err(DosError::InvalidDrive.into());
    }
    call.cpu.set_ds_si(directories::entry(call.memory.read_far(list::DIRECTORIES), drive));
    Ok(())
}

fn find_handle(call: &mut Call) -> Reply {
    let (table, count) = Psp::current(call.memory).handle_table(call.memory);
    if call.cpu.bx() >= count {
        return Err(DosError::InvalidHandle.into());
    }
    set_es_di(call.cpu, table.plus(call.cpu.bx()));
    Ok(())
}
