//! Puts the scripts in `web/src`, the wasm and the contents into one HTML document.

use serde_json::Value;

use super::digits::digits_of;

/// Files of `web/src`, each after those that it imports.
macro_rules! web_files {
    ($($path:literal),+) => { &[$(include_str!(concat!("../../../web/src/", $path))),+] };
}

const FRAME: &str = include_str!("../../../web/src/page.html");
const STYLE: &[&str] = web_files!["player/player.css"];
const BOOT: &[&str] = web_files!["unpack.js", "page.boot.js"];
const WORKER: &[&str] = web_files!["unpack.js", "worker/regions.js", "worker/core.js", "worker/worker.js"];
const SCRIPT: &[&str] = web_files![
    "keys.js",
    "machine.js",
    "unpack.js",
    "storage/database.js",
    "storage/archive.js",
    "storage/identity.js",
    "storage/journals.js",
    "storage/slots.js",
    "storage/game.js",
    "storage/tracker.js",
    "player/dom.js",
    "player/icons.js",
    "player/brought.js",
    "player/caption.js",
    "player/files.js",
    "player/gamepad.js",
    "player/keyboard.js",
    "player/monitor.js",
    "player/mouse.js",
    "player/notices.js",
    "player/opener.js",
    "player/output.js",
    "player/programs.js",
    "player/rewind.js",
    "player/saves.js",
    "player/settings.js",
    "player/sheets.js",
    "player/speaker.js",
    "player/speeds.js",
    "player/states.js",
    "player/touch.js",
    "player/bar.js",
    "player/player.js",
    "page.js"
];

pub(super) fn html(title: &str, contents: &Value, blobs: &[Vec<u8>], wasm: &str) -> String {
    let blob = |(number, bytes): (usize, &Vec<u8>)| {
        format!("<script type=\"application/octet-stream\" id=\"blob-{number}\">{}</script>\n", packed(bytes))
    };
    let part = |name: &str| match name {
        "title" => title.replace('&', "&amp;").replace('<', "&lt;"),
        // In JSON a `<` is always inside a string, where it can be escaped, so no name can end the element.
        "contents" => contents.to_string().replace('<', "\\u003c"),
        "blobs" => blobs.iter().enumerate().map(blob).collect(),
        "wasm" => wasm.into(),
        "worker" => linked(WORKER),
        "boot" => linked(BOOT),
        "script" => packed(linked(SCRIPT).as_bytes()),
        "style" => linked(STYLE),
        _ => unreachable!("page.html asks for {name}"),
    };
    // Only the frame is searched for `{{name}}`, and never what goes into it.
    let filled = |piece: &str| piece.split_once("}}").map_or(piece.into(), |(name, rest)| part(name) + rest);
    FRAME.split("{{").map(filled).collect()
}

fn packed(bytes: &[u8]) -> String {
    digits_of(&miniz_oxide::deflate::compress_to_vec_zlib(bytes, 8))
}

/// Makes one script of modules, since a page at `file://` cannot import any. No two may declare the same name.
fn linked(modules: &[&str]) -> String {
    let lines = modules.iter().flat_map(|module| module.lines()).map(str::trim_start);
    let code = lines.filter(|line| !["import ", "//", "/**", "* ", "*/"].iter().any(|start| line.starts_with(start)));
    code.flat_map(|line| [line.strip_prefix("export ").unwrap_or(line), "\n"]).collect()
}
