//! Country data, which is that of the United States, and the case tables of the chosen code page.

use jitdos_jit::Memory;

use super::Dos;
use super::error::{DosError, Reply};
use super::guest::{Pointers, Structures, far_bytes};
use super::layout::{COLLATING_TABLE, DBCS_TABLE, MAP_CASE, NAME_CHARACTERS, UPPER_CASE_TABLE};
use crate::host::CodePage;
use crate::service::Call;

const COUNTRY: u16 = 1;
const SETTING: u16 = 0xFFFF;

pub(super) fn install(memory: &mut Memory, code_page: CodePage) {
    let capitals: Vec<u8> = (0..=u8::MAX).map(|byte| code_page.to_upper(byte)).collect();
    // All of 00h to FFh is allowed in a name, less 00h to 20h and fourteen marks.
    let names = [&[1, 0x00, 0xFF, 0, 0x00, 0x20, 2, 14], &b".\"/\\[]:|<>+=;,"[..]].concat();
    for (at, table) in [
        (UPPER_CASE_TABLE, &capitals[0x80..]),
        (COLLATING_TABLE, &capitals),
        (NAME_CHARACTERS, &names),
        (DBCS_TABLE, &[]),
    ] {
        memory.load_rom(at.linear(), &[&(table.len() as u16).to_le_bytes(), table, &[0, 0]].concat());
    }
}

/// The date's order; the currency; the marks for thousands, decimals, dates and times; the formats; the list's mark.
fn information() -> Vec<u8> {
    [&b"\0\0$\0\0\0\0,\0.\0-\0:\0\0\x02\0"[..], &far_bytes(MAP_CASE), b",\0", &[0; 10]].concat()
}

impl Dos {
    pub(super) fn country_information(call: &mut Call) -> Reply {
        /// Older programs have room for no more than this.
        const FILLED: usize = 0x18;
        let country = if call.cpu.al() == 0xFF { call.cpu.bx() } else { call.cpu.al().into() };
        if country > COUNTRY {
            return Err(DosError::FileNotFound.into());
        }
        if call.cpu.dx() != SETTING {
            call.memory.write(call.cpu.ds_dx().linear(), &information()[..FILLED]);
            call.cpu.set_ax(COUNTRY);
            call.cpu.set_bx(COUNTRY);
        }
        Ok(())
    }

    pub(super) fn extended_country_information(&self, call: &mut Call) -> Reply {
        let kind = call.cpu.al();
        let text = call.cpu.ds_dx();
        let answer = match kind & 0x7F {
            1 => [[38, COUNTRY, self.code_page.number()].map(u16::to_le_bytes).as_flattened(), &information()].concat(),
            2 | 4 => far_bytes(UPPER_CASE_TABLE).into(),
            5 => far_bytes(NAME_CHARACTERS).into(),
            6 => far_bytes(COLLATING_TABLE).into(),
            7 => far_bytes(DBCS_TABLE).into(),
            0x20..=0x23 => {
                match kind & 3 {
                    0 => call.cpu.set_dl(self.code_page.to_upper(call.cpu.dl())),
                    1 => self.capitalise(call, &call.memory.read_vec(text.linear(), call.cpu.cx().into())),
                    2 => self.capitalise(call, &call.memory.read_until(text, 0, usize::MAX)),
                    _ => call.cpu.set_ax(
                        b"NY".iter().position(|&letter| letter == call.cpu.dl().to_ascii_uppercase()).unwrap_or(2)
                            as u16,
                    ),
                }
                return Ok(());
            }
            _ => return Err(DosError::InvalidFunction.into()),
        };
        if call.cpu.cx() < 5 {
            return Err(DosError::InvalidFunction.into());
        }
        let record: Vec<u8> = [kind].into_iter().chain(answer).take(call.cpu.cx().into()).collect();
        call.memory.write(call.cpu.es_di().linear(), &record);
        call.cpu.set_cx(record.len() as u16);
        Ok(())
    }

    fn capitalise(&self, call: &mut Call, text: &[u8]) {
        call.memory.write(
            call.cpu.ds_dx().linear(),
            &text.iter().map(|&byte| self.code_page.to_upper(byte)).collect::<Vec<_>>(),
        );
    }

    /// The far routine that the country data points to. It leaves ASCII alone.
    pub(super) fn map_case(&self, call: &mut Call) -> Reply {
        if !call.cpu.al().is_ascii() {
            call.cpu.set_al(self.code_page.to_upper(call.cpu.al()));
        }
        Ok(())
    }

    pub(super) fn get_lead_bytes(call: &mut Call) -> Reply {
        if call.cpu.al() != 0 {
            return Err(DosError::InvalidFunction.into());
        }
        call.cpu.set_ds_si(DBCS_TABLE.plus(2));
        call.set_carry(false);
        Ok(())
    }

    pub(super) fn global_code_page(&self, call: &mut Call) -> Reply {
        let number = self.code_page.number();
        match call.cpu.al() {
            1 => {
                call.cpu.set_bx(number);
                call.cpu.set_dx(number);
            }
            2 if call.cpu.bx() == number => {}
            2 => return Err(DosError::FileNotFound.into()),
            _ => return Err(DosError::InvalidFunction.into()),
        }
        Ok(())
    }
}
