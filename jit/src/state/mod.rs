//! How a value is saved and brought back: as a tree of named fields in CBOR, with bulk bytes beside it in pages.
//!
//! It is shared with the `jitdos` crate, and is no part of this crate's stable API. Whatever is loaded is untrusted, so
//! a type checks all that its code relies on. See [`record!`](crate::record) and [`choice!`](crate::choice).

mod macros;
mod read;
mod values;
mod write;

use std::{collections::VecDeque, sync::Arc};

pub use self::{
    read::{Damage, Fields, Item, Now, Source},
    values::is_plain_name,
    write::Writer,
};

/// The bytes in a [`Page`].
pub const PAGE_SIZE: usize = 4096;

// CBOR's major types, and its simple values.
const UNSIGNED: u8 = 0;
const NEGATIVE: u8 = 1;
const BYTES: u8 = 2;
const TEXT: u8 = 3;
const LIST: u8 = 4;
const MAP: u8 = 5;
const SIMPLE: u8 = 7;
const FALSE: u64 = 20;
const TRUE: u64 = 21;
const NULL: u64 = 22;

/// A value that is part of a machine's state.
pub trait State: Sized {
    /// Writes one item.
    fn save(&self, out: &mut Writer<'_>);

    /// Reads what [`Self::save`] wrote.
    fn load(item: Item<'_>) -> Result<Self, Damage>;

    /// Writes several as one item. Numbers are packed.
    fn save_all(all: &[Self], out: &mut Writer<'_>) {
        out.each(all.iter());
    }

    /// The same for a queue.
    fn save_queue(all: &VecDeque<Self>, out: &mut Writer<'_>) {
        out.each(all.iter());
    }

    /// Reads what [`Self::save_all`] wrote.
    fn load_all(item: Item<'_>) -> Result<Vec<Self>, Damage> {
        item.list()?.into_iter().map(Self::load).collect()
    }
}

/// A piece of something large. Saves share the pages that have not changed between them.
pub struct Page {
    /// Stands for its place in the tree.
    key: u64,
    /// Its contents.
    pub bytes: [u8; PAGE_SIZE],
}

impl Page {
    /// A page that has been read from a file.
    pub fn new(bytes: [u8; PAGE_SIZE]) -> Self {
        Self { key: 0, bytes }
    }
}

/// What a [`Writer`] makes.
#[derive(Clone, Default)]
pub struct Saved {
    /// One item of CBOR.
    pub tree: Vec<u8>,
    /// The pages that it refers to.
    pub pages: Vec<Arc<Page>>,
}

impl Saved {
    /// The memory that it takes.
    pub fn size(&self) -> usize {
        self.tree.len() + self.pages.len() * (size_of::<Arc<Page>>() + size_of::<Page>())
    }

    /// The same, without the pages that something else holds too.
    pub fn own_size(&self) -> usize {
        self.size() - self.pages.iter().filter(|page| Arc::strong_count(page) > 1).count() * size_of::<Page>()
    }
}
