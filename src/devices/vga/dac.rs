//! The digital-to-analogue converter: 256 colours of six bits a component, or eight if VESA has widened it.

/// Red, green and blue, each from 0 to 63, or to 255 while the DAC is wide.
pub(crate) type Colour = [u8; 3];

const COMPONENT: u8 = 0x3F;
const STATE_READING: u8 = 3;

pub(crate) struct Dac {
    /// Each colour as `0x00RRGGBB`, from which six bits can be had back.
    rgb: [u32; 256],
    pub(crate) mask: u8,
    pub(crate) is_wide: bool,
    pub(super) write_index: u8,
    read_index: u8,
    reading: bool,
    /// The components that have passed through the data port since the last whole colour, from 0 to 2.
    component: u8,
    pending: u32,
}

jitdos_jit::record! {
    Dac { rgb, mask, is_wide, write_index, read_index, reading, component, pending }
    check |it, _| it.component < 3
}

fn widen(component: u8) -> u32 {
    let component = component & COMPONENT;
    u32::from(component << 2 | component >> 4)
}

impl Dac {
    pub(super) fn new() -> Self {
        Self {
            rgb: [0; 256],
            mask: 0xFF,
            is_wide: false,
            write_index: 0,
            read_index: 0,
            reading: false,
            component: 0,
            pending: 0,
        }
    }

    /// What the monitor shows for a pixel value.
    #[inline]
    pub(crate) fn shown(&self, pixel: u8) -> u32 {
        self.rgb[usize::from(pixel & self.mask)]
    }

    pub(crate) fn colour(&self, index: u8) -> Colour {
        let [_, red, green, blue] = self.rgb[usize::from(index)].to_be_bytes();
        [red, green, blue].map(|component| if self.is_wide { component } else { component >> 2 })
    }

    /// Sets a colour as a program would through the ports, so that the next write goes to the next colour.
    pub(crate) fn set_colour(&mut self, index: u8, colour: Colour) {
        self.start_writing(index);
        for component in colour {
            self.write(component);
        }
    }

    pub(crate) fn start_writing(&mut self, index: u8) {
        self.write_index = index;
        self.reading = false;
        self.component = 0;
    }

    pub(super) fn start_reading(&mut self, index: u8) {
        // The chip has one address register, which has moved on once the first colour is fetched.
        self.read_index = index;
        self.write_index = index.wrapping_add(1);
        self.reading = true;
        self.component = 0;
    }

    pub(super) fn state(&self) -> u8 {
        if self.reading { STATE_READING } else { 0 }
    }

    /// Whether the next write completes a colour.
    #[inline]
    pub(super) fn awaits_blue(&self) -> bool {
        self.component == 2
    }

    #[inline]
    pub(super) fn write(&mut self, component: u8) {
        self.pending = self.pending << 8 | if self.is_wide { component.into() } else { widen(component) };
        if self.awaits_blue() {
            self.rgb[usize::from(self.write_index)] = self.pending & 0x00FF_FFFF;
            self.write_index = self.write_index.wrapping_add(1);
            self.component = 0;
        } else {
            self.component += 1;
        }
    }

    pub(super) fn read(&mut self) -> u8 {
        let value = self.colour(self.read_index)[usize::from(self.component)];
        self.component = (self.component + 1) % 3;
        if self.component == 0 {
            self.read_index = self.read_index.wrapping_add(1);
        }
        value
    }
}
