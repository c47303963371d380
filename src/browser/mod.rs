//! jitdos.wasm: one machine, which the worker in `web/src/worker` drives.
//!
//! A request and its reply are each a list of buffers. The last is JSON, and those before it are its [`Blob`]s.
//!
//! It is linked twice. The small module lacks the export `call_with_downloads`, and so all that only that reaches.

mod allocator;
mod blob;
mod changes;
mod console;
mod download;
mod launch;
mod media;
mod page;
mod session;
mod setup;
mod viewer;

use std::cell::RefCell;

use serde::Deserialize;
use serde_json::{Value, json};

use self::blob::{BUFFERS, Blob};
use self::launch::Launcher;
use self::session::{Request, Session};
use self::setup::{NamedFile, Setup};
use crate::{hex, link};

/// The largest program that a link may hold. Browsers take addresses of about 2 MiB.
const LINK_LIMIT: usize = 1 << 20;

/// An error is the message that the user sees.
type Reply = Result<Value, String>;
type Launch = fn(Setup) -> Result<Launcher, String>;

/// The requests that need no machine.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Opening {
    Load(Box<Setup>),
    ParseHex(String),
    DecodeLink(String),
}

thread_local! {
    static SESSION: RefCell<Option<Session>> = const { RefCell::new(None) };
    /// The last reply's buffers.
    static REPLY: RefCell<Vec<Vec<u8>>> = const { RefCell::new(Vec::new()) };
}

/// Adds a buffer to the next request, and gives the address at which to fill it.
#[unsafe(no_mangle)]
extern "C" fn add_buffer(length: usize) -> *mut u8 {
    BUFFERS.with_borrow_mut(|buffers| buffers.push_mut(vec![0; length]).as_mut_ptr())
}

/// Serves the request, and gives the number of buffers in the reply.
#[unsafe(no_mangle)]
extern "C" fn call() -> usize {
    serve(Launcher::new)
}

/// The same, for a setup that may have a download to open.
#[unsafe(no_mangle)]
extern "C" fn call_with_downloads() -> usize {
    serve(download::launcher)
}

fn serve(launch: Launch) -> usize {
    let request = BUFFERS.with_borrow_mut(Vec::pop).unwrap_or_default();
    let reply = SESSION.with_borrow_mut(|session| match session {
        Some(session) => session.serve(parse::<Request>(&request)?),
        None => open(parse(&request)?, launch, session),
    });
    let mut buffers = BUFFERS.take();
    buffers.push(json!(reply).to_string().into_bytes());
    let count = buffers.len();
    REPLY.set(buffers);
    count
}

#[unsafe(no_mangle)]
extern "C" fn buffer_address(index: usize) -> *const u8 {
    REPLY.with_borrow(|buffers| buffers[index].as_ptr())
}

#[unsafe(no_mangle)]
extern "C" fn buffer_length(index: usize) -> usize {
    REPLY.with_borrow(|buffers| buffers[index].len())
}

fn parse<'a, T: Deserialize<'a>>(request: &'a [u8]) -> Result<T, String> {
    let parsed = serde_json::from_slice(request);
    BUFFERS.take();
    parsed.map_err(|error| error.to_string().split(" at line ").take(1).collect())
}

fn open(request: Opening, launch: Launch, session: &mut Option<Session>) -> Reply {
    page::report_panics();
    let file = match request {
        Opening::Load(setup) => {
            session.replace(Session::new(launch(*setup)?)?);
            return Ok(Value::Null);
        }
        Opening::ParseHex(text) => {
            let bytes = hex::parse(&text).map_err(|cause| format!("that is not a program in hex: {cause}"))?;
            link::File { name: "HEX.COM".into(), bytes }
        }
        Opening::DecodeLink(text) => {
            link::decode(&text, LINK_LIMIT).map_err(|cause| format!("the link cannot be played: {cause}"))?
        }
    };
    let NamedFile { name, bytes: Blob(bytes) } = NamedFile::of_link(file);
    Ok(json!({ "name": name, "bytes": blob::reply(bytes.to_vec()) }))
}

fn encode_link(url: &str, NamedFile { name, bytes: Blob(bytes) }: &NamedFile) -> Reply {
    let name = link::dos_name(name.rsplit('/').next().unwrap_or(name));
    if bytes.len() > LINK_LIMIT {
        return Err(format!("{name} is too large for a link: {} bytes, and the limit is {LINK_LIMIT}", bytes.len()));
    }
    Ok(link::encode(url, &link::File { name, bytes: bytes.to_vec() }).into())
}
