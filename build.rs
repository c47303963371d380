//! Sets `cfg(has_sound_device)` on the hosts for which Cargo.toml names the sound library.
//!
//! Gathers the fonts of the video ROM. Their crate would bring a library of image formats into the program.
//!
//! With the feature `web`, builds this crate once more, for the browser, so that the command can embed it.
//!
//! `JITDOS_WASM` names a jitdos.wasm that has been built already, by `node web/build.js`, which leaves jitdos.small.wasm
//! beside it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const TARGET: &str = "wasm32-unknown-unknown";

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
    if env::var_os("CARGO_FEATURE_WEB").is_some() {
        println!("cargo::rerun-if-env-changed=JITDOS_WASM");
        let modules = match env::var_os("JITDOS_WASM").map(PathBuf::from) {
            Some(full) => {
                let small = Some(full.with_extension("small.wasm")).filter(|small| small.exists());
                [small.unwrap_or_else(|| full.clone()), full].map(|path| {
                    println!("cargo::rerun-if-changed={}", path.display());
                    fs::read(&path).unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()))
                })
            }
            None if has_target() => {
                let library = build(&out);
                ["call", "call_with_downloads"].map(|entry| link(&library, entry))
            }
            // The command then refuses to compile, and the library can still be built and documented.
            None => {
                println!("cargo::rustc-cfg=lacks_wasm_target");
                Default::default()
            }
        };
        for (name, module) in ["jitdos.small.wasm", "jitdos.wasm"].into_iter().zip(modules) {
            fs::write(out.join(name), module).expect("OUT_DIR can be written");
        }
    }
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

fn has_target() -> bool {
    let rustc = env::var_os("RUSTC").expect("cargo sets RUSTC");
    let answer = Command::new(rustc).args(["--print", "target-libdir", "--target", TARGET]).output();
    let folder = String::from_utf8(answer.expect("rustc runs").stdout).unwrap_or_default();
    // A path that is missing counts as changed, so the script runs again once the target has been added.
    println!("cargo::rerun-if-changed={}", folder.trim());
    Path::new(folder.trim()).is_dir()
}

/// Gives the static library.
fn build(out: &Path) -> PathBuf {
    for source in ["src", "jit", "Cargo.toml", "Cargo.lock", "web/wasm.toml", "web/link.args"]
        .into_iter()
        .filter(|path| Path::new(path).exists())
    {
        println!("cargo::rerun-if-changed={source}");
    }
    let mut cargo = Command::new(env::var_os("CARGO").expect("cargo sets CARGO"));
    cargo.args(["rustc", "--lib", "--crate-type", "staticlib", "--profile", "wasm", "--target", TARGET]);
    cargo.args(["--no-default-features", "--features", "browser", "--config", "web/wasm.toml"]);
    // The outer build holds the lock on its own folders, and its flags and features are for the host.
    cargo
        .env("CARGO_TARGET_DIR", out)
        .env("CARGO_BUILD_BUILD_DIR", out)
        .env_remove("CARGO_ENCODED_RUSTFLAGS")
        .env_remove("RUSTFLAGS");
    for (name, _) in env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("CARGO_FEATURE_")) {
        cargo.env_remove(name);
    }
    let status = cargo.env_remove("RUSTC_WORKSPACE_WRAPPER").status().expect("cargo runs");
    assert!(status.success(), "jitdos could not be built for {TARGET}");
    out.join(TARGET).join("wasm/libjitdos.a")
}

/// A module of all that `entry` reaches. The compiler is given an empty crate, and only finds and runs the linker.
fn link(library: &Path, entry: &str) -> Vec<u8> {
    let module = library.with_file_name(format!("{entry}.wasm"));
    let mut rustc = Command::new(env::var_os("RUSTC").expect("cargo sets RUSTC"));
    rustc.args(["@web/link.args", &format!("-Clink-arg=--export={entry}"), "-o"]).arg(&module);
    rustc.arg(format!("-Clink-arg={}", library.display()));
    assert!(rustc.status().expect("rustc runs").success(), "jitdos could not be linked for {TARGET}");
    fs::read(module).expect("the linker leaves its module")
}
