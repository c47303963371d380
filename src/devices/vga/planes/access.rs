//! The CPU's reads and writes, while the window is a device.

use jitdos_jit::{DeviceWrite, Width};

use super::{BANK_BYTES, Layout, Planes, Route};
use crate::devices::vga::logic::{combine, repeat, replace, select, spread};
use crate::devices::vga::registers::{Registers, gc};

impl Planes {
    #[inline]
    pub(in crate::devices::vga) fn read(&mut self, linear: u32, width: Width, registers: &Registers) -> u32 {
        match width {
            Width::Byte if self.is_planar() => self.read_planar(linear, &registers.graphics).into(),
            Width::Word if self.is_planar() => {
                u16::from_le_bytes([linear, linear + 1].map(|at| self.read_planar(at, &registers.graphics))).into()
            }
            _ => self.read_each(linear, width, registers),
        }
    }

    #[inline]
    pub(in crate::devices::vga) fn write(&mut self, linear: u32, width: Width, value: u32, registers: &Registers) {
        let address = self.address(linear);
        match (self.route, width) {
            (Route::Direct, Width::Byte) => self.set(address, repeat(value as u8), self.enabled),
            (Route::Direct, Width::Word) => self.write_directly(address, (value as u16).to_le_bytes()),
            (Route::Direct, Width::Dword) => self.write_directly(address, value.to_le_bytes()),
            (Route::Planar, Width::Byte) => self.write_planar(address, value as u8, &registers.graphics),
            _ => self.write_each(linear, width, value, registers),
        }
    }

    /// A game draws its columns and spans into one plane at a time, which is the case to make short.
    pub(in crate::devices::vga) fn write_all(&mut self, mut writes: &[DeviceWrite], registers: &Registers) {
        if matches!(self.route, Route::Direct) && self.enabled.count_ones() == u8::BITS {
            let plane = self.enabled.trailing_zeros() as usize / 8 % 4;
            let bias = self.bias;
            let cells = self.bytes.as_chunks_mut::<4>().0;
            while let [write, rest @ ..] = writes
                && let Some([a, b, c, d, ..]) = cells.get_mut((write.address as usize).wrapping_add(bias)..)
            {
                let [first, second, third, fourth] = write.value.to_le_bytes();
                a[plane] = first;
                writes = rest;
                match write.width {
                    Width::Byte => {}
                    Width::Word => b[plane] = second,
                    _ => {
                        b[plane] = second;
                        c[plane] = third;
                        d[plane] = fourth;
                    }
                }
            }
        }
        for write in writes.iter() {
            self.write(write.address, write.width, write.value, registers);
        }
    }

    /// Reads consecutive addresses.
    pub(in crate::devices::vga) fn read_run(&mut self, linear: u32, bytes: &mut [u8], registers: &Registers) {
        let graphics = &registers.graphics;
        let Some(cells) = self.cells(linear, bytes.len()) else {
            return (linear..).zip(bytes).for_each(|(at, byte)| *byte = self.read(at, Width::Byte, registers) as u8);
        };
        for (byte, &cell) in bytes.iter_mut().zip(&*cells) {
            *byte = select(u32::from_le_bytes(cell), graphics[gc::READ_MAP_SELECT], graphics);
        }
        if let Some(&last) = cells.last() {
            self.latches = u32::from_le_bytes(last);
        }
    }

    /// Writes consecutive addresses.
    pub(in crate::devices::vga) fn write_run(&mut self, linear: u32, bytes: &[u8], registers: &Registers) {
        let route = self.route;
        let enabled = self.enabled;
        let latches = self.latches;
        let graphics = registers.graphics;
        let Some(cells) = self.cells(linear, bytes.len()) else {
            return (linear..).zip(bytes).for_each(|(at, &byte)| self.write(at, Width::Byte, byte.into(), registers));
        };
        let pairs = cells.iter_mut().zip(bytes);
        if route == Route::Direct {
            pairs.for_each(|(cell, &byte)| replace(cell, repeat(byte), enabled));
        } else {
            pairs.for_each(|(cell, &byte)| replace(cell, combine(latches, byte, &graphics), enabled));
        }
    }

    /// Copies upwards, by a read and then a write for each element.
    pub(in crate::devices::vga) fn copy_run(
        &mut self,
        from: u32,
        to: u32,
        width: Width,
        length: u32,
        registers: &Registers,
    ) {
        let copies_latches = width == Width::Byte && self.is_planar() && registers.graphics[gc::MODE] & 3 == 1;
        for offset in (0..length).step_by(width as usize) {
            if copies_latches {
                self.latches = self.get(self.address(from + offset));
                self.set(self.address(to + offset), self.latches, self.enabled);
            } else {
                let value = self.read(from + offset, width, registers);
                self.write(to + offset, width, value, registers);
            }
        }
    }

    /// The planes' bytes at so many addresses, in a planar layout.
    #[inline(always)]
    fn cells(&mut self, linear: u32, count: usize) -> Option<&mut [[u8; 4]]> {
        let start = self.is_planar().then(|| self.address(linear))?;
        self.bytes.as_chunks_mut().0.get_mut(start..)?.get_mut(..count)
    }

    #[inline(always)]
    fn address(&self, linear: u32) -> usize {
        (linear as usize).wrapping_add(self.bias)
    }

    #[inline(always)]
    fn read_planar(&mut self, linear: u32, graphics: &[u8; 9]) -> u8 {
        self.latches = self.get(self.address(linear));
        select(self.latches, graphics[gc::READ_MAP_SELECT], graphics)
    }

    #[inline(always)]
    fn write_directly<const BYTES: usize>(&mut self, address: usize, data: [u8; BYTES]) {
        let cells = self.bytes.as_chunks_mut().0.get_mut(address..).and_then(<[_]>::first_chunk_mut::<BYTES>);
        for (cell, byte) in cells.into_iter().flatten().zip(data) {
            replace(cell, repeat(byte), self.enabled);
        }
    }

    /// Kept out of line, like the two below, so that a direct write does not pay for saving their registers.
    #[inline(never)]
    fn write_planar(&mut self, address: usize, data: u8, graphics: &[u8; 9]) {
        self.set(address, combine(self.latches, data, graphics), self.enabled);
    }

    #[inline(never)]
    fn read_each(&mut self, linear: u32, width: Width, registers: &Registers) -> u32 {
        let mut read = |linear: u32| {
            let offset = self.offset(linear);
            let graphics = &registers.graphics;
            match self.layout {
                Layout::Planar(_) => self.read_planar(linear, graphics),
                layout @ Layout::Bank(_) => self.bytes[layout.index(offset)],
                layout => {
                    self.latches = self.get(layout.index(offset) / 4);
                    select(self.latches, layout.planes(offset, graphics[gc::READ_MAP_SELECT]).1, graphics)
                }
            }
        };
        (0..width.bytes()).map(|byte| u32::from(read(linear.wrapping_add(byte))) << (8 * byte)).sum()
    }

    #[inline(never)]
    fn write_each(&mut self, linear: u32, width: Width, value: u32, registers: &Registers) {
        for (byte, data) in (0..width.bytes()).zip(value.to_le_bytes()) {
            let linear = linear.wrapping_add(byte);
            let graphics = &registers.graphics;
            let offset = self.offset(linear);
            match self.layout {
                Layout::Planar(_) => {
                    self.set(self.address(linear), combine(self.latches, data, graphics), self.enabled)
                }
                layout @ Layout::Bank(_) => self.bytes[layout.index(offset)] = data,
                layout => {
                    let reached = spread(layout.planes(offset, 0).0) & self.enabled;
                    self.set(layout.index(offset) / 4, combine(self.latches, data, graphics), reached);
                }
            }
        }
    }

    #[inline]
    fn offset(&self, linear: u32) -> usize {
        linear.wrapping_sub(self.window.start) as usize % BANK_BYTES
    }
}
