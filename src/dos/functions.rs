//! INT 21h: which code serves each function, and how each reports failure.

use super::Dos;
use super::console::Reading;
use super::error::{Detour, DosError, Reply};
use super::fs::Direction::{Read, Write};
use super::fs::Storage;
use crate::service::{Call, Outcome};

/// How a function says that it has failed.
enum Failure {
    /// With the carry flag, and the error's code in AX.
    Carry,
    /// With this value in AL, as CP/M did.
    Al(u8),
}

fn failure(function: u8) -> Failure {
    match function {
        0x14 | 0x15 | 0x21 | 0x22 | 0x27 | 0x28 => Failure::Al(1),
        0x71 => Failure::Carry,
        0x00..=0x37 | 0x50..=0x55 | 0x59 | 0x61..=0x64 | 0x6D.. => Failure::Al(0xFF),
        _ => Failure::Carry,
    }
}

/// Whether a function is one that a filter calls again and again, as it reads and writes in order.
fn is_sequential(function: u8) -> bool {
    matches!(function, 0x01..=0x0B | 0x14 | 0x15 | 0x1A | 0x3F | 0x40)
}

impl Dos {
    pub(super) fn function(&mut self, call: &mut Call) -> Outcome {
        let function = call.cpu.ah();
        if !is_sequential(function) {
            self.storage.note_contact();
            self.storage.watch_home(call);
        }
        if self.is_interrupted(function, call) {
            self.raise_break(call);
            return Outcome::Done;
        }
        match self.dispatch(function, call) {
            Ok(()) if matches!(failure(function), Failure::Carry) => call.set_carry(false),
            Ok(()) => {}
            Err(Detour::With(Outcome::Polled)) => return Outcome::Polled,
            Err(Detour::With(Outcome::Wait)) => return self.idle(call),
            Err(Detour::With(Outcome::InputEnded)) => {
                self.insist_on_key(call);
                return Outcome::InputEnded;
            }
            Err(Detour::With(outcome)) => return outcome,
            Err(Detour::Break) => self.raise_break(call),
            Err(Detour::Error(error)) if error.is_critical() => self.raise_critical_error(call, error),
            Err(Detour::Error(error)) => self.fail(call, error),
        }
        Outcome::Done
    }

    /// Makes the function in AH return an error.
    pub(super) fn fail(&mut self, call: &mut Call, error: DosError) {
        self.session.last_error = Some(error);
        match failure(call.cpu.ah()) {
            Failure::Al(value) => call.cpu.set_al(value),
            Failure::Carry => {
                call.cpu.set_ax(error.returned(call.cpu.ah()));
                call.set_carry(true);
            }
        }
    }

    fn dispatch(&mut self, function: u8, call: &mut Call) -> Reply {
        match function {
            0x00 => self.abort(call),
            0x01 => self.character_input(call, Reading::Echoed),
            0x02 => self.character_output(call),
            0x03 => Err(DosError::NotReady.into()),
            0x04 => self.port_output(call, 3),
            0x05 => self.port_output(call, 4),
            0x06 => self.direct_console(call),
            0x07 => self.character_input(call, Reading::Direct),
            0x08 => self.character_input(call, Reading::Silent),
            0x09 => self.string_output(call),
            0x0A => self.buffered_input(call),
            0x0B => self.input_status(call),
            0x0C => self.flush_and_read(call),
            0x0D => Ok(()),
            0x0E => self.storage.select_drive(call),
            0x0F => self.storage.fcb_open(call),
            0x10 => self.storage.fcb_close(call),
            0x11 => self.storage.fcb_find_first(call),
            0x12 => self.storage.fcb_find_next(call),
            0x13 => self.storage.fcb_delete(call),
            0x14 => self.fcb_sequential(call, Read),
            0x15 => self.fcb_sequential(call, Write),
            0x16 => self.storage.fcb_create(call),
            0x17 => self.storage.fcb_rename(call),
            0x18 | 0x1D | 0x1E | 0x20 | 0x61 | 0x6B => Self::null_function(call),
            0x19 => self.storage.get_drive(call),
            0x1A => Storage::set_dta(call),
            0x1B => self.storage.get_drive_data(call, 0),
            0x1C => self.storage.get_drive_data(call, call.cpu.dl()),
            0x1F => self.get_parameter_block(call, 0),
            0x21 => self.fcb_random(call, Read),
            0x22 => self.fcb_random(call, Write),
            0x23 => self.fcb_file_size(call),
            0x24 => Self::fcb_set_random_record(call),
            0x25 => Self::set_vector(call),
            0x26 => Self::create_psp(call),
            0x27 => self.fcb_random_block(call, Read),
            0x28 => self.fcb_random_block(call, Write),
            0x29 => self.storage.parse_file_name(call),
            0x2A => Self::get_date(call),
            0x2B => Self::set_date(call),
            0x2C => Self::get_time(call),
            0x2D => Self::set_time(call),
            0x2E => self.set_verify(call),
            0x2F => Storage::get_dta(call),
            0x30 => Self::get_version(call),
            0x31 => self.stay_resident(call, call.cpu.dx(), call.cpu.al()),
            0x32 => self.get_parameter_block(call, call.cpu.dl()),
            0x33 => self.system_values(call),
            0x34 => self.get_in_dos_flag(call),
            0x35 => Self::get_vector(call),
            0x36 => self.storage.get_free_space(call, &self.comspec),
            0x37 => self.switch_character(call),
            0x38 => Self::country_information(call),
            0x39 => self.storage.make_directory(call),
            0x3A => self.storage.remove_directory(call),
            0x3B => self.storage.change_directory(call),
            0x3C => self.storage.create_file(call),
            0x3D => self.storage.open_file(call),
            0x3E => self.storage.close_file(call),
            0x3F => self.read_file(call),
            0x40 => self.write_file(call),
            0x41 => self.storage.delete_file(call),
            0x42 => self.seek(call),
            0x43 => self.storage.file_attributes(call),
            0x44 => self.ioctl(call),
            0x45 => self.storage.duplicate_handle(call),
            0x46 => self.storage.force_duplicate_handle(call),
            0x47 => self.storage.get_directory(call),
            0x48 => self.allocate_memory(call),
            0x49 => Self::free_memory(call),
            0x4A => Self::resize_memory(call),
            0x4B => self.exec(call),
            0x4C => self.exit(call, call.cpu.al()),
            0x4D => self.get_return_code(call),
            0x4E => self.storage.find_first(call),
            0x4F => self.storage.find_next(call),
            0x50 => Self::set_psp(call),
            0x51 | 0x62 => Self::get_psp(call),
            0x52 => self.get_list_of_lists(call),
            0x54 => self.get_verify(call),
            0x55 => self.create_child_psp(call),
            0x56 => self.storage.rename_file(call),
            0x57 => self.file_time(call),
            0x58 => self.allocation_strategy(call),
            0x59 => self.get_extended_error(call),
            0x5A => self.storage.create_temporary_file(call),
            0x5B => self.storage.create_new_file(call),
            0x5C => self.storage.lock_region(call),
            0x5D => self.internal_function(call),
            // No network is there.
            0x5E | 0x5F => Err(DosError::InvalidFunction.into()),
            0x60 => self.storage.true_name(call),
            0x63 => Self::get_lead_bytes(call),
            0x64 => Ok(()),
            0x65 => self.extended_country_information(call),
            0x66 => self.global_code_page(call),
            0x67 => Storage::set_handle_count(call, self.session.strategy),
            0x68 | 0x6A => self.check_handle(call),
            0x69 => self.storage.get_media_id(call),
            0x6C => self.storage.extended_open(call),
            0x71 => self.storage.long_name_function(call),
            // Extenders ask by this whether one of their kind is already there.
            0xFF => Self::null_function(call),
            _ => Self::unknown_function(call),
        }
    }

    fn null_function(call: &mut Call) -> Reply {
        call.cpu.set_al(0);
        Ok(())
    }

    pub(super) fn unknown_function(call: &mut Call) -> Reply {
        let function = call.cpu.ah();
        // Higher numbers are not DOS's. Programs look for networks and resident programs by them.
        if function < 0x70 {
            call.unsupported(format_args!("INT 21h AH={function:02X}h"));
        }
        match failure(function) {
            Failure::Carry => Err(DosError::InvalidFunction.into()),
            Failure::Al(_) => Self::null_function(call),
        }
    }
}
