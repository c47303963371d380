//! Puts the scripts in `web/src`, the wasm and the contents into one HTML document.

use std::fmt::Write;

use serde_json::Value;

use super::packing::{packed, sorted};

/// Files of `web/src`, each after those that it imports.
macro_rules! web_files {
    ($($path:literal),+) => { &[$(include_str!(concat!("../../../web/src/", $path))),+] };
}

const FRAME: &str = include_str!("../../../web/src/page.html");
const STYLE: &str = include_str!("../../../web/src/player/player.css");
const WORKER: &[&str] = web_files!["unpack.js", "worker/regions.js", "worker/core.js", "worker/worker.js"];
const SCRIPT: &[&str] = web_files![
    "keys.js",
    "machine.js",
    "unpack.js",
    "player/dom.js",
    "player/gamepad.js",
    "player/keyboard.js",
    "player/monitor.js",
    "player/mouse.js",
    "player/saves.js",
    "player/opener.js",
    "player/panels.js",
    "player/speaker.js",
    "player/speeds.js",
    "player/touch.js",
    "player/player.js",
    "page.js"
];

/// These run while the document is still being read, so the worker starts and compiles in that time.
const START_WORKER: &str = "var worker = new Worker(URL.createObjectURL(new Blob([document.getElementById('worker-script').text], { type: 'text/javascript' })));";
const PASS_WASM: &str = "worker.postMessage(document.getElementById('wasm').text);";

pub(super) fn html(title: &str, contents: &Value, blobs: &[Vec<u8>], wasm: &[u8]) -> String {
    let title = title.replace('&', "&amp;").replace('<', "&lt;");
    let head = format!("<title>{title}</title>\n<style>\n{STYLE}</style>");
    let mut body = String::new();
    let mut add =
        |kind: &str, id: &str, text: &str| _ = writeln!(body, "<script type=\"{kind}\" id=\"{id}\">{text}</script>");
    // In JSON a `<` is always inside a string, where it can be escaped, so no name can end the element.
    add("application/json", "contents", &contents.to_string().replace('<', "\\u003c"));
    add("text/plain", "worker-script", &linked(WORKER));
    add("text/javascript", "start", START_WORKER);
    add("application/octet-stream", "wasm", &packed(&sorted(wasm)));
    add("text/javascript", "pass", PASS_WASM);
    for (number, blob) in blobs.iter().enumerate() {
        add("application/octet-stream", &format!("blob-{number}"), &packed(blob));
    }
    add("module", "script", &linked(SCRIPT));
    FRAME.replacen("<!-- head -->", &head, 1).replacen("<!-- body -->", &body, 1)
}

/// Makes one script of modules, since a page at `file://` cannot import any. No two may declare the same name.
fn linked(modules: &[&str]) -> String {
    let lines = modules.iter().flat_map(|module| module.lines()).map(str::trim_start);
    let code = lines.filter(|line| !["import ", "//", "/**", "* ", "*/"].iter().any(|start| line.starts_with(start)));
    code.flat_map(|line| [line.strip_prefix("export ").unwrap_or(line), "\n"]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_become_markup() {
        let name = "</title></script><!--<img src=x onerror=alert(1)>&amp;";
        let page = html(name, &serde_json::json!({ "name": name }), &[], &[]);
        assert!(!page.contains("<img") && !page.contains("<!--"));
        assert_eq!(page.matches("</script").count(), page.matches("<script").count());
    }
}
