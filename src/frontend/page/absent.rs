//! Stands in for this folder's module without the feature `web`.

use std::path::Path;

use super::ending::Ending;
use super::options::Options;

pub(super) fn write(_: &Options, _: &Path) -> Result<Ending, Ending> {
    Err(Ending::failed(
        "pages need the cargo feature `web`, and this jitdos was built without it. In its source folder, run:\n  \
         rustup target add wasm32-unknown-unknown && cargo install --locked --path . --features web",
    ))
}
