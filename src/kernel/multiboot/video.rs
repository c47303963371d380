//! Sets the video mode that a kernel asks for, through the VESA BIOS as any loader does.

use jitdos_jit::SegOff;

use crate::bios::video;
use crate::kernel::{dword, word};
use crate::service::Call;

/// Where the BIOS writes its answers, before the kernel is loaded.
const BUFFER: SegOff = SegOff::new(0, 0x8000);
const SUCCEEDED: u16 = 0x004F;
const USE_FRAME_BUFFER: u16 = 0x4000;
const END_OF_LIST: u16 = 0xFFFF;

// In the descriptions of the controller and of a mode.
const MODE_LIST: usize = 14;
const PITCH: usize = 16;
const WIDTH: usize = 18;
const HEIGHT: usize = 20;
const DEPTH: usize = 25;
/// The size and then the position of red, green and blue.
const COLOUR_FIELDS: usize = 31;
const FRAME_BUFFER: usize = 40;

/// A graphics mode. Zero means no preference.
#[derive(Clone, Copy)]
pub(super) struct Request {
    pub(super) width: u32,
    pub(super) height: u32,
    pub(super) depth: u32,
}

/// The mode that has been set.
pub(super) struct Vbe {
    pub(super) number: u16,
    pub(super) controller: [u8; 512],
    pub(super) mode: [u8; 256],
}

pub(super) enum Colours {
    /// Red, green and blue for each index.
    Indexed(Vec<[u8; 3]>),
    /// The position and then the size of red, green and blue.
    Direct([u8; 6]),
    Text,
}

/// The screen's memory, as both versions describe it.
pub(super) struct FrameBuffer {
    /// Its address, pitch, width, height, depth and type.
    pub(super) layout: Vec<u8>,
    pub(super) colours: Colours,
}

impl FrameBuffer {
    fn new([address, pitch, width, height]: [u32; 4], depth: u8, colours: Colours) -> Self {
        let mut layout = [address, 0, pitch, width, height].map(u32::to_le_bytes).concat();
        let kind = match colours {
            Colours::Indexed(_) => 0,
            Colours::Direct(_) => 1,
            Colours::Text => 2,
        };
        layout.extend([depth, kind, 0, 0]);
        Self { layout, colours }
    }

    /// That of `vbe`, or else of the text screen.
    pub(super) fn of(vbe: Option<&Vbe>, call: &Call) -> Self {
        let Some(Vbe { mode, .. }) = vbe else { return Self::new([0xB_8000, 160, 80, 25], 16, Colours::Text) };
        let [pitch, width, height] = [PITCH, WIDTH, HEIGHT].map(|offset| field(mode, offset));
        let colours = if mode[DEPTH] == 8 {
            let colour = |index| call.devices.vga.dac.colour(index).map(|level| level << 2 | level >> 4);
            Colours::Indexed((0..=u8::MAX).map(colour).collect())
        } else {
            Colours::Direct(std::array::from_fn(|index| mode[COLOUR_FIELDS + (index ^ 1)]))
        };
        Self::new([dword(mode, FRAME_BUFFER).unwrap_or(0), pitch, width, height], mode[DEPTH], colours)
    }
}

fn field(description: &[u8], offset: usize) -> u32 {
    word(description, offset).map_or(0, u32::from)
}

/// Calls a function of the VESA BIOS, and gives what it leaves in the buffer.
fn ask<const N: usize>(function: u16, mode: u16, call: &mut Call) -> Option<[u8; N]> {
    call.cpu.set_ax(function);
    call.cpu.set_bx(mode);
    call.cpu.set_cx(mode);
    call.cpu.set_es(BUFFER.segment);
    call.cpu.set_di(BUFFER.offset);
    call.memory.fill(BUFFER.linear(), N, 0);
    video::service(0x10, call);
    let mut answer = [0; N];
    call.memory.read(BUFFER.linear(), &mut answer);
    (call.cpu.ax() == SUCCEEDED).then_some(answer)
}

/// Sets the nearest mode that has a linear frame buffer. With a card that has none, the screen stays in text mode.
pub(super) fn set_mode(request: Request, call: &mut Call) -> Option<Vbe> {
    let controller = ask(0x4F00, 0, call)?;
    let list = SegOff::new(word(&controller, MODE_LIST + 2)?, word(&controller, MODE_LIST)?).linear();
    let numbers = (0..256).map(|index| call.memory.read_u16(list + 2 * index));
    let numbers: Vec<u16> = numbers.take_while(|&number| number != END_OF_LIST).collect();
    let modes = numbers.into_iter().filter_map(|number| Some((number, ask::<256>(0x4F01, number, call)?)));

    let distance =
        |has: u32, wanted: u32, usual: u32| u64::from(has.abs_diff(if wanted == 0 { usual } else { wanted }));
    // A kernel can draw at any size, but may know only the depth that it has asked for.
    let (number, mode) = modes.filter(|(_, mode)| dword(mode, FRAME_BUFFER) != Some(0)).min_by_key(|(_, mode)| {
        let across = distance(field(mode, WIDTH), request.width, 1024);
        let down = distance(field(mode, HEIGHT), request.height, 768);
        (distance(mode[DEPTH].into(), request.depth, 32), across + down)
    })?;
    let number = number | USE_FRAME_BUFFER;
    ask::<0>(0x4F02, number, call).map(|_| Vbe { number, controller, mode })
}
