//! The part of build.rs that builds this crate once more, for the browser, and packs it as the text of a page.
//!
//! `JITDOS_WASM` names a jitdos.wasm that has been built already, by `node web/build.js`, which leaves jitdos.small.wasm
//! beside it.

#[path = "../src/frontend/page/digits.rs"]
mod digits;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use libdeflater::{CompressionLvl, Compressor};

const TARGET: &str = "wasm32-unknown-unknown";
const CODE_SECTION: u8 = 10;
const STREAMS: usize = 6;

pub(super) fn embed_modules(out: &Path) {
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
            let library = build(out);
            ["call", "call_with_downloads"].map(|entry| link(&library, entry))
        }
        // The command then refuses to compile, and the library can still be built and documented.
        None => {
            println!("cargo::rustc-cfg=lacks_wasm_target");
            Default::default()
        }
    };
    for (name, module) in ["small-wasm.txt", "wasm.txt"].into_iter().zip(modules) {
        fs::write(out.join(name), packed(&module)).expect("OUT_DIR can be written");
    }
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
    for source in ["src", "jit", "Cargo.toml", "Cargo.lock", "web/wasm.toml", "web/link.args", "web/link.rs"]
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

/// As small as a browser can quickly unpack it. `web/src/unpack.js` is the other end.
fn packed(module: &[u8]) -> String {
    // This compressor is slow, and its output a fifteenth smaller than the one that packs a page's files.
    let (mut compressor, sorted) = (Compressor::new(CompressionLvl::best()), sorted(module));
    let mut deflated = vec![0; compressor.zlib_compress_bound(sorted.len())];
    let length = compressor.zlib_compress(&sorted, &mut deflated).expect("the bound is enough");
    digits::digits_of(&deflated[..length])
}

/// Where a module's code is. Each section has its kind, and then its length in LEB128.
fn code_of(module: &[u8]) -> Option<Range<usize>> {
    let mut next = b"\0asm\x01\0\0\0".len();
    loop {
        let (kind, rest) = module.get(next..)?.split_first()?;
        let length_bytes = &rest[..=rest.iter().position(|&byte| byte < 0x80)?];
        let start = next + 1 + length_bytes.len();
        next = start + length_bytes.iter().rev().fold(0, |length, byte| length << 7 | usize::from(byte & 0x7F));
        if *kind == CODE_SECTION {
            return Some(start..next);
        }
    }
}

/// Sorts the commonest operands in a module's code into streams by kind, which deflates an eighth smaller. Before the
/// module come the code's offset and the streams' lengths. Any bytes come back as they were, so it need not be decoded.
fn sorted(module: &[u8]) -> Vec<u8> {
    let code = code_of(module).unwrap_or_default();
    let (mut streams, mut bytes) = (<[Vec<u8>; STREAMS]>::default(), module[code.clone()].iter().copied());
    while let Some(opcode) = bytes.next() {
        streams[0].push(opcode);
        let stream = match opcode {
            0x0C | 0x0D => 5,
            0x10 => 1,
            0x20..=0x22 => 2,
            0x41 | 0x42 => 3,
            // A load or a store has its alignment before its offset.
            0x28..=0x3E => {
                streams[0].extend(bytes.next());
                4
            }
            _ => continue,
        };
        for byte in bytes.by_ref() {
            streams[stream].push(byte);
            if byte < 0x80 {
                break;
            }
        }
    }
    let numbers = [code.start].into_iter().chain(streams.iter().map(Vec::len));
    let header: Vec<u8> = numbers.flat_map(|number| (number as u32).to_le_bytes()).collect();
    [&header, &module[..code.start], &streams.concat(), &module[code.end..]].concat()
}
