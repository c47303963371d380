//! Sets `cfg(has_sound_device)` on the hosts for which Cargo.toml names the sound library.
//!
//! With the feature `web`, builds this crate once more, for the browser, so that the command can embed it.
//!
//! `JITDOS_WASM` names a jitdos.wasm that has been built already, by `node web/build.js`.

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
    if env::var_os("CARGO_FEATURE_WEB").is_some() {
        println!("cargo::rerun-if-env-changed=JITDOS_WASM");
        let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
        let wasm = match env::var_os("JITDOS_WASM") {
            Some(path) => {
                println!("cargo::rerun-if-changed={}", path.display());
                fs::read(&path).unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()))
            }
            None if has_target() => build(&out),
            // The command then refuses to compile, and the library can still be built and documented.
            None => {
                println!("cargo::rustc-cfg=lacks_wasm_target");
                Vec::new()
            }
        };
        fs::write(out.join("jitdos.wasm"), wasm).expect("OUT_DIR can be written");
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

fn build(out: &Path) -> Vec<u8> {
    for source in
        ["src", "jit", "Cargo.toml", "Cargo.lock", "web/wasm.toml"].into_iter().filter(|path| Path::new(path).exists())
    {
        println!("cargo::rerun-if-changed={source}");
    }
    let mut cargo = Command::new(env::var_os("CARGO").expect("cargo sets CARGO"));
    cargo.args(["rustc", "--lib", "--crate-type", "cdylib", "--profile", "wasm", "--target", TARGET]);
    cargo.args(["--no-default-features", "--features", "browser", "--config", "web/wasm.toml"]);
    cargo.args(["--", "-Clink-arg=--strip-all"]);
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
    fs::read(out.join(TARGET).join("wasm/jitdos.wasm")).expect("the build leaves jitdos.wasm")
}
