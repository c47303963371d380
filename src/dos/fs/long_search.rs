//! Searches by long name, functions 714Eh, 714Fh and 71A1h, and the record that describes a file to such programs.

use std::collections::BTreeMap;

use jiff::SignedDuration;
use jiff::civil::{self, DateTime};

use super::Storage;
use super::attribute::{ARCHIVE, READ_ONLY};
use super::search::Cursor;
use super::{Found, Target, serial_number};
use crate::dos::error::{DosError, DosResult, Reply};
use crate::dos::guest::{Pointers, Structures};
use crate::dos::process::Psp;
use crate::host::FileTime;
use crate::service::Call;

const MAX_SEARCHES: u16 = 1024;
/// In SI, asks for times as DOS packs them.
const PACKED_TIMES: u16 = 1;
/// Windows counts from here, in units of 100 ns. The PC has no time zone, so its local time passes for UTC.
const WINDOWS_EPOCH: DateTime = civil::datetime(1601, 1, 1, 0, 0, 0, 0);
const UNITS_PER_SECOND: u64 = 10_000_000;
const UNITS_PER_HUNDREDTH: u64 = UNITS_PER_SECOND / 100;
// The sizes of the names in a search's record.
const LONG_NAME: usize = 260;
const SHORT_NAME: usize = 14;

struct Search {
    owner: Psp,
    cursor: Cursor,
    /// The attributes that every match must have.
    required: u8,
}

jitdos_jit::record! { Search { owner, cursor, required } }

/// The open searches, by handle.
#[derive(Default)]
pub(in crate::dos) struct LongSearches(BTreeMap<u16, Search>);

jitdos_jit::wrapper! { LongSearches }

impl LongSearches {
    pub(in crate::dos) fn close_all(&mut self, owner: Psp) {
        self.0.retain(|_, search| search.owner != owner);
    }
}

fn windows_time(time: FileTime) -> u64 {
    time.to_civil().duration_since(WINDOWS_EPOCH).as_secs() as u64 * UNITS_PER_SECOND
}

/// The attributes, and the times of creation, last access and last change, with which both records begin.
fn record_start(attributes: u8, time: u64) -> Vec<u8> {
    [&u32::from(attributes).to_le_bytes()[..], &time.to_le_bytes().repeat(3)].concat()
}

impl Storage {
    pub(super) fn long_find_first(&mut self, call: &mut Call) -> Reply {
        let handle = (1..=MAX_SEARCHES).find(|handle| !self.long_searches.0.contains_key(handle));
        let handle = handle.ok_or(DosError::TooManyOpenFiles)?;
        let pattern = self.long_place(call, call.cpu.ds_dx())?;
        let first = self.searches.begin(&mut self.fs, &pattern, call.cpu.cl() | ARCHIVE | READ_ONLY);
        let cursor =
            first.and_then(|first| self.report_long(call, first, call.cpu.ch())).map_err(|error| match error {
                DosError::NoMoreFiles => DosError::FileNotFound,
                other => other,
            })?;
        self.long_searches
            .0
            .insert(handle, Search { owner: Psp::current(call.memory), cursor, required: call.cpu.ch() });
        call.cpu.set_ax(handle);
        call.cpu.set_cx(0);
        Ok(())
    }

    pub(super) fn long_find_next(&mut self, call: &mut Call) -> Reply {
        let handle = call.cpu.bx();
        let &Search { owner, cursor, required } = self.long_searches.0.get(&handle).ok_or(DosError::InvalidHandle)?;
        let next = self.searches.next(&mut self.fs, cursor)?;
        let cursor = self.report_long(call, next, required)?;
        self.long_searches.0.insert(handle, Search { owner, cursor, required });
        // Windows leaves this in AX, and programs take 7100h there to mean that there are no long names.
        call.cpu.set_ax(0x4F00);
        call.cpu.set_cx(0);
        Ok(())
    }

    pub(super) fn long_find_close(&mut self, call: &mut Call) -> Reply {
        let search = self.long_searches.0.remove(&call.cpu.bx()).ok_or(DosError::InvalidHandle)?;
        self.searches.end(search.cursor);
        Ok(())
    }

    /// Describes at ES:DI the first match from this one on that has the required attributes.
    fn report_long(
        &mut self,
        call: &mut Call,
        (mut found, mut cursor): (Found, Cursor),
        required: u8,
    ) -> DosResult<Cursor> {
        while found.attributes & required != required {
            (found, cursor) = self.searches.next(&mut self.fs, cursor)?;
        }
        let Found { name, attributes, size, modified, place } = found;
        let packed = u64::from(modified.date) << 16 | u64::from(modified.time);
        let mut record =
            record_start(attributes, if call.cpu.si() == PACKED_TIMES { packed } else { windows_time(modified) });
        record.extend([0, size, 0, 0].map(u32::to_le_bytes).as_flattened());
        for (mut text, room) in [(place.long_name(self.fs.code_page), LONG_NAME), (name.text(), SHORT_NAME)] {
            text.resize(room, 0);
            record.extend(text);
        }
        call.memory.write(call.cpu.es_di().linear(), &record);
        Ok(cursor)
    }

    /// Function 71A6h.
    pub(super) fn get_file_information(&mut self, call: &mut Call) -> Reply {
        let (attributes, time, drive, size, identity) = match &self.file(call.memory, call.cpu.bx())?.target {
            Target::Disk(disk) => (disk.attributes, disk.modified()?, disk.drive, disk.size()?, disk.identity),
            // A redirected stream passes for a file, so its size must be left for a seek to find.
            Target::Device(_) => return Err(DosError::InvalidFunction.into()),
        };
        let links = 1;
        let mut record = record_start(attributes, windows_time(time));
        let numbers = [serial_number(drive), 0, size, links, (identity >> 32) as u32, identity as u32];
        record.extend(numbers.map(u32::to_le_bytes).as_flattened());
        call.memory.write(call.cpu.ds_dx().linear(), &record);
        Ok(())
    }

    /// Function 71A7h. BH has the hundredths that a packed time cannot hold.
    pub(super) fn convert_time(call: &mut Call) -> Reply {
        match call.cpu.bl() {
            0 => {
                let units = u64::from_le_bytes(call.memory.read_array(call.cpu.ds_si().linear()));
                let time = WINDOWS_EPOCH.checked_add(SignedDuration::from_secs((units / UNITS_PER_SECOND) as i64));
                let time =
                    time.ok().filter(|time| (1980..=2107).contains(&time.year())).ok_or(DosError::InvalidData)?;
                let packed = FileTime::from_civil(time);
                call.cpu.set_cx(packed.time);
                call.cpu.set_dx(packed.date);
                call.cpu.set_bh((units % (2 * UNITS_PER_SECOND) / UNITS_PER_HUNDREDTH) as u8);
            }
            1 => {
                let whole = windows_time(FileTime { date: call.cpu.dx(), time: call.cpu.cx() });
                let units = whole + u64::from(call.cpu.bh()) * UNITS_PER_HUNDREDTH;
                call.memory.write(call.cpu.es_di().linear(), &units.to_le_bytes());
            }
            _ => return Err(DosError::InvalidFunction.into()),
        }
        Ok(())
    }
}
