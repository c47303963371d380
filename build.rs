//! Sets `cfg(has_sound_device)` on the hosts for which Cargo.toml names the sound library.
//!
//! Gathers the fonts of the video ROM. Their crate would bring a library of image formats into the program.
//!
//! With the feature `web`, makes the machine that goes into a page.

#[cfg(feature = "web")]
#[path = "web/embed.rs"]
mod web;

use std::path::PathBuf;
use std::{env, fs};

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(has_sound_device, lacks_wasm_target)");
    if include_str!("Cargo.toml")
        .contains(&(env::var("TARGET").expect("cargo sets TARGET") + ".dependencies.maudio-sys"))
    {
        println!("cargo::rustc-cfg=has_sound_device");
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    fs::write(out.join("fonts.bin"), fonts()).expect("OUT_DIR can be written");
    #[cfg(feature = "web")]
    web::embed_modules(&out);
}

/// As src/devices/vga/fonts.rs reads them.
fn fonts() -> Vec<u8> {
    use codepage437::raw::*;
    let code_pages: [(u16, [&[u8]; 3]); 13] = [
        (437, [CP437_F08, CP437_F14, CP437_F16]),
        (737, [CP737_F08, CP737_F14, CP737_F16]),
        (775, [CP775_F08, CP775_F14, CP775_F16]),
        (850, [CP850_F08, CP850_F14, CP850_F16]),
        (852, [CP852_F08, CP852_F14, CP852_F16]),
        (855, [CP855_F08, CP855_F14, CP855_F16]),
        (860, [CP860_F08, CP860_F14, CP860_F16]),
        (861, [CP861_F08, CP861_F14, CP861_F16]),
        (862, [CP862_F08, CP862_F14, CP862_F16]),
        (863, [CP863_F08, CP863_F14, CP863_F16]),
        (865, [CP865_F08, CP865_F14, CP865_F16]),
        (866, [CP866_F08, CP866_F14, CP866_F16]),
        (869, [CP869_F08, CP869_F14, CP869_F16]),
    ];
    let mut bytes = code_pages[0].1.map(|font| &font[..font.len() / 2]).concat();
    for (number, fonts) in code_pages {
        bytes.extend(number.to_le_bytes());
        bytes.extend(fonts.map(|font| &font[font.len() / 2..]).concat());
    }
    bytes
}
