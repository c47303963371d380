//! The functions that EMS keeps for an operating system, which can lock others out of them (59h, 5Bh and 5Dh).

use jitdos_jit::{Cpu, Memory, SegOff};

use super::maps::MAP_SIZE;
use super::pages::{PAGE_SIZE, Pages};
use super::{Error, write_words};
use crate::dos::guest::Pointers;

/// The access key, for BX and CX. A real driver's is random, but runs must repeat.
const KEY: [u16; 2] = [0x4C49, 0x4D34];

#[derive(Default)]
pub(super) struct System {
    is_locked: bool,
    is_key_out: bool,
    /// Where the operating system keeps the map, for want of a second set of registers.
    save_area: Option<SegOff>,
}

jitdos_jit::record! { System { is_locked, is_key_out, save_area } }

impl System {
    fn admit(&self) -> Result<(), Error> {
        if self.is_locked { Err(Error::Denied) } else { Ok(()) }
    }

    /// Function 5900h: raw pages are standard ones, and there are no alternate or DMA register sets.
    pub(super) fn describe_hardware(&self, target: u32, memory: &mut Memory) -> Result<(), Error> {
        self.admit().map(|()| write_words(memory, target, [(PAGE_SIZE / 16) as u16, 0, MAP_SIZE.into(), 0, 0]))
    }

    /// Function 5Bh.
    pub(super) fn register_sets(&mut self, pages: &mut Pages, cpu: &mut Cpu, memory: &mut Memory) -> Result<(), Error> {
        self.admit()?;
        match cpu.al() {
            0 => {
                if let Some(area) = self.save_area {
                    pages.get_map(area.linear(), memory);
                }
                let area = self.save_area.unwrap_or(SegOff::new(0, 0));
                cpu.set_es(area.segment);
                cpu.set_di(area.offset);
                cpu.set_bl(0);
            }
            2 => cpu.set_dx(MAP_SIZE.into()),
            3 | 5 => cpu.set_bl(0),
            _ if cpu.bl() != 0 => return Err(Error::NoRegisterSets),
            1 => {
                self.save_area = Some(cpu.es_di()).filter(|area| area.linear() != 0);
                self.save_area.into_iter().try_for_each(|area| pages.set_map(area.linear(), memory))?;
            }
            _ => {}
        }
        Ok(())
    }

    /// Function 5Dh. The first caller is given the key, and later ones must show it.
    pub(super) fn control_access(&mut self, cpu: &mut Cpu) -> Result<(), Error> {
        let gives_back = cpu.al() == 2;
        if !self.is_key_out && !gives_back {
            cpu.set_bx(KEY[0]);
            cpu.set_cx(KEY[1]);
        } else if !self.is_key_out || [cpu.bx(), cpu.cx()] != KEY {
            return Err(Error::Denied);
        }
        self.is_key_out = !gives_back;
        self.is_locked = cpu.al() == 1;
        Ok(())
    }
}
