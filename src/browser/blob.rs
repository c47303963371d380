//! Bytes that travel beside a request's or a reply's JSON, which refers to them as `{"blob": number}`.

use std::cell::RefCell;
use std::io;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::host::Image;

thread_local! {
    /// The buffers of the request until it has been parsed, and then those of the reply.
    pub(super) static BUFFERS: RefCell<Vec<Vec<u8>>> = const { RefCell::new(Vec::new()) };
}

#[derive(Clone, Deserialize)]
#[serde(try_from = "Reference")]
pub(super) struct Blob(pub(super) Arc<Vec<u8>>);

#[derive(Deserialize)]
#[serde(expecting = "a Uint8Array")]
struct Reference {
    blob: Option<usize>,
}

impl TryFrom<Reference> for Blob {
    type Error = &'static str;

    fn try_from(Reference { blob }: Reference) -> Result<Self, Self::Error> {
        let bytes = BUFFERS.with_borrow_mut(|buffers| buffers.get_mut(blob?).map(std::mem::take));
        bytes.map(|bytes| Self(Arc::new(bytes))).ok_or("bytes must be given as a Uint8Array")
    }
}

impl Image for Blob {
    fn size(&self) -> u64 {
        self.0.size()
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.0.read_at(offset, buffer)
    }
}

/// Adds bytes to the reply, and gives the reference to them.
pub(super) fn reply(bytes: Vec<u8>) -> Value {
    BUFFERS.with_borrow_mut(|buffers| {
        buffers.push(bytes);
        json!({ "blob": buffers.len() - 1 })
    })
}
