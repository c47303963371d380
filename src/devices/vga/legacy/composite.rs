//! A CGA's picture on a television.
//!
//! Four of its finest dots last one cycle of NTSC's colour carrier. So a television takes fine patterns for colour,
//! which is how games get sixteen colours from two or four. Each line is encoded as one signal, and decoded again.

/// The carrier's cosine and sine at each of the four dots, in 256ths: at 180°, and then 90° less for each dot.
const CARRIER: [[i32; 2]; 4] = [[-256, 0], [0, 256], [256, 0], [0, -256]];
/// The share of its chrominance, in 256ths, that a television shows of a square wave as high as white.
const SATURATION: i32 = 160;

fn luminance(colour: u32) -> i32 {
    let [_, red, green, blue] = colour.to_be_bytes().map(i32::from);
    (77 * red + 150 * green + 29 * blue) / 256
}

/// What a television shows of a colour when there is no colour burst.
pub(super) fn grey(colour: u32) -> u32 {
    luminance(colour) as u32 * 0x01_0101
}

/// The signal's level during a dot of this colour. Flat colours come back as they were.
fn encode(colour: u32, dot: usize) -> i32 {
    let [_, red, _, blue] = colour.to_be_bytes().map(i32::from);
    let luminance = luminance(colour);
    let (u, v) = ((blue - luminance) * 126 / 256, (red - luminance) * 225 / 256);
    let [cosine, sine] = CARRIER[dot % 4];
    luminance + (u * cosine + v * sine) / SATURATION
}

/// Replaces a line's colours with those that a television makes of them.
pub(super) fn filter(dots: &mut [u32]) {
    let signal: Vec<i32> = dots.iter().enumerate().map(|(dot, &colour)| encode(colour, dot)).collect();
    for (dot, colour) in dots.iter_mut().enumerate() {
        let mut luminance = 0;
        let mut u = 0;
        let mut v = 0;
        let first = dot.saturating_sub(1).min(signal.len().saturating_sub(4));
        for (place, level) in signal.iter().enumerate().skip(first).take(4) {
            let [cosine, sine] = CARRIER[place % 4];
            luminance += level;
            u += level * cosine;
            v += level * sine;
        }
        let [u, v] = [u, v].map(|sum| sum / 2 * SATURATION / (256 * 256));
        let components = [292 * v, -101 * u - 149 * v, 520 * u];
        let [red, green, blue] = components.map(|chroma| (luminance / 4 + chroma / 256).clamp(0, 255) as u8);
        *colour = u32::from_be_bytes([0, red, green, blue]);
    }
}
