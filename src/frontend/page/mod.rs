//! `--html` and `--player`: one web page that holds the machine, and the program with all that it needs.

mod contents;
mod digits;
mod document;
mod files;
mod settings;

use std::path::Path;

use serde_json::json;

use self::contents::Contents;
use super::capture;
use super::ending::Ending;
use super::options::Options;

/// The machine, as `web/embed.rs` has packed it.
const WASM: &str = include_str!(concat!(env!("OUT_DIR"), "/wasm.txt"));
/// The same machine without the readers of ZIPs, music files and cards, for a page that has its program already.
const SMALL_WASM: &str = include_str!(concat!(env!("OUT_DIR"), "/small-wasm.txt"));

pub(super) fn write(options: &Options, path: &Path) -> Result<Ending, Ending> {
    let is_player = options.page.player.is_some();
    let contents = Contents::gather(options, path, is_player)?;
    capture::check_outputs(&[path], &contents.sources.iter().map(AsRef::as_ref).collect::<Vec<_>>())?;
    let mut player = json!({ "open": is_player });
    if let Some(keys) = &options.page.touch_keys {
        player["touchKeys"] = keys.iter().map(|&key| settings::scan_code(key)).collect();
    }
    if let Some(url) = &options.capture.player_url {
        player["playerUrl"] = url.as_str().into();
    }
    let json = json!({ "setup": contents.setup, "options": player });
    let wasm = if is_player || contents.has_downloads() { WASM } else { SMALL_WASM };
    capture::replace(path, document::html(&contents.title, &json, &contents.blobs, wasm).as_bytes())?;
    Ok(Ending::Stopped)
}
