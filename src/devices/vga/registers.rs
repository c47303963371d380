//! The VGA's indexed registers, and what their bit fields mean. Names follow IBM's technical reference.

/// Sequencer registers and bits.
pub(crate) mod seq {
    pub(crate) const CLOCKING_MODE: usize = 1;
    pub(crate) const MAP_MASK: usize = 2;
    pub(crate) const CHARACTER_MAP_SELECT: usize = 3;
    pub(crate) const MEMORY_MODE: usize = 4;

    pub(crate) const EIGHT_DOTS: u8 = 0x01;
    pub(crate) const HALF_CLOCK: u8 = 0x08;
    pub(crate) const SCREEN_OFF: u8 = 0x20;
    pub(crate) const SEQUENTIAL: u8 = 0x04;
    pub(crate) const CHAIN_4: u8 = 0x08;
}

/// CRT controller registers and bits.
pub(crate) mod crtc {
    pub(crate) const HORIZONTAL_TOTAL: usize = 0x00;
    pub(crate) const HORIZONTAL_DISPLAY_END: usize = 0x01;
    const VERTICAL_TOTAL: usize = 0x06;
    pub(crate) const OVERFLOW: usize = 0x07;
    pub(crate) const PRESET_ROW_SCAN: usize = 0x08;
    pub(crate) const MAXIMUM_SCAN_LINE: usize = 0x09;
    pub(crate) const CURSOR_START: usize = 0x0A;
    pub(crate) const CURSOR_END: usize = 0x0B;
    pub(crate) const START_ADDRESS: usize = 0x0C;
    pub(crate) const CURSOR_LOCATION: usize = 0x0E;
    const VERTICAL_RETRACE_START: usize = 0x10;
    pub(crate) const VERTICAL_RETRACE_END: usize = 0x11;
    const VERTICAL_DISPLAY_END: usize = 0x12;
    pub(crate) const OFFSET: usize = 0x13;
    pub(crate) const UNDERLINE_LOCATION: usize = 0x14;
    const VERTICAL_BLANK_START: usize = 0x15;
    pub(crate) const VERTICAL_BLANK_END: usize = 0x16;
    pub(crate) const MODE_CONTROL: usize = 0x17;
    const LINE_COMPARE: usize = 0x18;

    /// The field that holds a scan line of a character row, in several registers.
    pub(crate) const ROW_SCAN: u8 = 0x1F;
    pub(crate) const LINE_COMPARE_8: u8 = 0x10;
    pub(crate) const DOUBLE_SCAN: u8 = 0x80;
    pub(crate) const CURSOR_OFF: u8 = 0x20;
    pub(crate) const PROTECT: u8 = 0x80;
    pub(crate) const DOUBLEWORD_MODE: u8 = 0x40;
    pub(crate) const NO_CGA_BANKS: u8 = 0x01;
    pub(crate) const NO_HERCULES_BANKS: u8 = 0x02;
    pub(crate) const BYTE_MODE: u8 = 0x40;

    /// A ten-bit scan line number: the register with its low byte, and the register and place of bits 8 and 9.
    pub(crate) struct Line(usize, [(usize, u8); 2]);

    pub(crate) const TOTAL_LINES: Line = Line(VERTICAL_TOTAL, [(OVERFLOW, 0), (OVERFLOW, 5)]);
    pub(crate) const LAST_SHOWN_LINE: Line = Line(VERTICAL_DISPLAY_END, [(OVERFLOW, 1), (OVERFLOW, 6)]);
    pub(crate) const RETRACE_LINE: Line = Line(VERTICAL_RETRACE_START, [(OVERFLOW, 2), (OVERFLOW, 7)]);
    pub(crate) const BLANK_LINE: Line = Line(VERTICAL_BLANK_START, [(OVERFLOW, 3), (MAXIMUM_SCAN_LINE, 5)]);
    /// The scan line after which the picture starts again from address 0.
    pub(crate) const SPLIT_LINE: Line = Line(LINE_COMPARE, [(OVERFLOW, 4), (MAXIMUM_SCAN_LINE, 6)]);
    pub(crate) const NO_SPLIT: u16 = 0x3FF;

    impl Line {
        pub(crate) fn get(&self, crtc: &[u8; 25]) -> usize {
            let [bit_8, bit_9] = self.1.map(|(register, bit)| usize::from(crtc[register] >> bit & 1));
            usize::from(crtc[self.0]) | bit_8 << 8 | bit_9 << 9
        }

        pub(crate) fn set(&self, crtc: &mut [u8; 25], line: u16) {
            crtc[self.0] = line as u8;
            for ((register, bit), weight) in self.1.into_iter().zip(8..) {
                crtc[register] = crtc[register] & !(1 << bit) | ((line >> weight & 1) as u8) << bit;
            }
        }
    }
}

/// Graphics controller registers and bits.
pub(crate) mod gc {
    pub(crate) const SET_RESET: usize = 0;
    pub(crate) const ENABLE_SET_RESET: usize = 1;
    pub(crate) const COLOUR_COMPARE: usize = 2;
    pub(crate) const DATA_ROTATE: usize = 3;
    pub(crate) const READ_MAP_SELECT: usize = 4;
    pub(crate) const MODE: usize = 5;
    pub(crate) const MISCELLANEOUS: usize = 6;
    pub(crate) const COLOUR_DONT_CARE: usize = 7;
    pub(crate) const BIT_MASK: usize = 8;

    pub(crate) const READ_MODE_1: u8 = 0x08;
    pub(crate) const SHIFT_INTERLEAVED: u8 = 0x20;
    pub(crate) const SHIFT_256: u8 = 0x40;
    pub(crate) const CHAIN_ODD_EVEN: u8 = 0x02;
    pub(crate) const GRAPHICS: u8 = 0x01;
}

/// Attribute controller registers and bits. The first sixteen registers are the palette.
pub(crate) mod attr {
    pub(crate) const MODE_CONTROL: usize = 0x10;
    pub(crate) const OVERSCAN: usize = 0x11;
    pub(crate) const PLANE_ENABLE: usize = 0x12;
    pub(crate) const PANNING: usize = 0x13;
    pub(crate) const COLOUR_SELECT: usize = 0x14;

    pub(crate) const GRAPHICS: u8 = 0x01;
    pub(crate) const LINE_GRAPHICS: u8 = 0x04;
    pub(crate) const BLINK: u8 = 0x08;
    pub(crate) const SPLIT_IS_NOT_PANNED: u8 = 0x20;
    pub(crate) const SIXTEEN_PAGES: u8 = 0x80;
    /// In `PANNING`, whatever the width of a character.
    pub(crate) const NO_PANNING: u8 = 0x08;
}

/// How the four bytes at one address of the planes become dots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shift {
    /// A character and its attribute.
    Text,
    /// Eight dots of two bits, as on the CGA.
    Interleaved,
    /// Eight dots, with a bit from each plane.
    Planar,
    /// Four dots of a byte each.
    Bytes,
}

/// Everything that selects a video mode.
#[derive(Clone, Debug, Default)]
pub(crate) struct Registers {
    pub(crate) miscellaneous: u8,
    pub(crate) sequencer: [u8; 5],
    pub(crate) crtc: [u8; 25],
    pub(crate) graphics: [u8; 9],
    pub(crate) attribute: [u8; 21],
}

jitdos_jit::record! { Registers { miscellaneous, sequencer, crtc, graphics, attribute } }

impl Registers {
    pub(super) fn shift(&self) -> Shift {
        if self.attribute[attr::MODE_CONTROL] & attr::GRAPHICS == 0 {
            Shift::Text
        } else if self.graphics[gc::MODE] & gc::SHIFT_256 != 0 {
            Shift::Bytes
        } else if self.graphics[gc::MODE] & gc::SHIFT_INTERLEAVED != 0 {
            Shift::Interleaved
        } else {
            Shift::Planar
        }
    }

    /// Whether the CRT controller lays the picture out as these values of its registers would.
    pub(crate) fn has_layout(&self, values: &[u8; 25]) -> bool {
        let layout = [crtc::HORIZONTAL_DISPLAY_END, crtc::MAXIMUM_SCAN_LINE, crtc::OFFSET, crtc::UNDERLINE_LOCATION];
        layout.into_iter().all(|index| self.crtc[index] == values[index])
            && crtc::LAST_SHOWN_LINE.get(&self.crtc) == crtc::LAST_SHOWN_LINE.get(values)
    }

    /// Dots in one character clock.
    pub(super) fn character_width(&self) -> usize {
        if self.sequencer[seq::CLOCKING_MODE] & seq::EIGHT_DOTS == 0 { 9 } else { 8 }
    }

    /// Character clocks shown in a scan line.
    pub(super) fn columns(&self) -> usize {
        usize::from(self.crtc[crtc::HORIZONTAL_DISPLAY_END]) + 1
    }

    /// Scan lines in a character row, before doubling.
    pub(super) fn row_height(&self) -> usize {
        usize::from(self.crtc[crtc::MAXIMUM_SCAN_LINE] & crtc::ROW_SCAN) + 1
    }

    /// How often each scan line is drawn.
    pub(crate) fn line_repeat(&self) -> usize {
        if self.crtc[crtc::MAXIMUM_SCAN_LINE] & crtc::DOUBLE_SCAN == 0 { 1 } else { 2 }
    }

    pub(super) fn total_lines(&self) -> usize {
        crtc::TOTAL_LINES.get(&self.crtc) + 2
    }

    /// Scan lines in the picture: at least one, and fewer than the total.
    pub(crate) fn shown_lines(&self) -> usize {
        let last = crtc::LAST_SHOWN_LINE.get(&self.crtc).min(crtc::BLANK_LINE.get(&self.crtc));
        last.min(self.total_lines() - 2) + 1
    }

    /// A pair of CRT controller registers, high byte first.
    pub(super) fn crtc_word(&self, high: usize) -> u16 {
        u16::from_be_bytes([self.crtc[high], self.crtc[high + 1]])
    }

    /// How far the address counter moves from one character row to the next.
    pub(super) fn row_step(&self) -> u16 {
        u16::from(self.crtc[crtc::OFFSET]) * 2
    }

    /// How far the address counter is shifted left to give an address in the planes.
    pub(super) fn address_shift(&self) -> u32 {
        if self.crtc[crtc::UNDERLINE_LOCATION] & crtc::DOUBLEWORD_MODE != 0 {
            2
        } else if self.crtc[crtc::MODE_CONTROL] & crtc::BYTE_MODE != 0 || self.shift() == Shift::Bytes {
            // DOSBox has no word mode with 256 colours, and intros save the bytes that would leave it.
            0
        } else {
            1
        }
    }

    /// Dots by which the picture is moved left.
    pub(super) fn panning(&self) -> usize {
        let panning = usize::from(self.attribute[attr::PANNING] & 0x0F);
        match self.shift() {
            Shift::Text if self.character_width() == 9 && panning < 8 => panning + 1,
            _ if panning >= 8 => 0,
            Shift::Bytes => panning / 2,
            _ => panning,
        }
    }

    /// With 256 colours, each half of a pixel passes through the palette. This is what it becomes, if it can change.
    pub(super) fn nibble_palette(&self) -> Option<[u8; 16]> {
        let enabled = usize::from(self.attribute[attr::PLANE_ENABLE]);
        let palette = std::array::from_fn(|nibble| self.attribute[nibble & enabled] & 0x0F);
        (palette != std::array::from_fn(|nibble| nibble as u8)).then_some(palette)
    }

    /// The DAC entry for one of the sixteen colours.
    pub(super) fn dac_index(&self, colour: u8) -> u8 {
        let entry = self.attribute[usize::from(colour & self.attribute[attr::PLANE_ENABLE] & 0x0F)];
        let page = self.attribute[attr::COLOUR_SELECT] << 4;
        let from_entry = if self.attribute[attr::MODE_CONTROL] & attr::SIXTEEN_PAGES == 0 { 0x3F } else { 0x0F };
        entry & from_entry | page & !from_entry
    }
}
