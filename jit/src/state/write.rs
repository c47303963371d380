//! Writing a state's tree and its pages.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{BYTES, LIST, MAP, PAGE_SIZE, Page, Saved, State, TEXT, UNSIGNED};

type Sink<'a> = &'a mut dyn FnMut(&[u8]);

/// Takes the items of a tree, in order.
pub struct Writer<'a> {
    saved: Saved,
    earlier: FxHashMap<u64, &'a Arc<Page>>,
    /// Takes the pages in place of `saved`, if there is one.
    sink: Option<Sink<'a>>,
    page_count: usize,
    /// Stands for the names and indices that lead to the present item.
    path: u64,
}

fn mix(path: u64, step: u64) -> u64 {
    (path.rotate_left(29) ^ step).wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

impl<'a> Writer<'a> {
    /// Starts a save that shares with an `earlier` one the pages that are the same.
    pub fn new(earlier: Option<&'a Saved>) -> Self {
        let pages = earlier.into_iter().flat_map(|earlier| &earlier.pages);
        let earlier = pages.map(|page| (page.key, page)).collect();
        Self { saved: Saved::default(), earlier, sink: None, page_count: 0, path: 0 }
    }

    /// Starts a save that keeps only the tree, and shows each page to `sink`. A page's last zeros may be left off.
    pub fn streaming(sink: Sink<'a>) -> Self {
        Self { sink: Some(sink), ..Self::new(None) }
    }

    /// Ends the save.
    pub fn finish(mut self) -> Saved {
        self.saved.tree.shrink_to_fit();
        self.saved.pages.shrink_to_fit();
        self.saved
    }

    pub(super) fn head(&mut self, major: u8, value: u64) {
        let (code, length) = match value {
            ..24 => (value as u8, 0),
            24..0x100 => (24, 1),
            0x100..0x1_0000 => (25, 2),
            0x1_0000..0x1_0000_0000 => (26, 4),
            _ => (27, 8),
        };
        self.saved.tree.push(major << 5 | code);
        self.saved.tree.extend_from_slice(&value.to_be_bytes()[8 - length..]);
    }

    /// Writes a text.
    pub fn text(&mut self, text: &str) {
        self.head(TEXT, text.len() as u64);
        self.saved.tree.extend_from_slice(text.as_bytes());
    }

    /// Starts a record of so many [fields](Self::field).
    pub fn record(&mut self, fields: usize) {
        self.head(MAP, fields as u64);
    }

    /// Writes a field, whose one item `value` writes.
    pub fn field(&mut self, name: &str, value: &dyn Fn(&mut Self)) {
        self.text(name);
        let outer = self.path;
        self.path = name.bytes().fold(outer, |path, byte| mix(path, byte.into()));
        value(self);
        self.path = outer;
    }

    /// Starts a list of so many items.
    pub fn list(&mut self, items: usize) {
        self.head(LIST, items as u64);
    }

    /// Writes a list.
    pub fn each<'b, T: State + 'b>(&mut self, items: impl ExactSizeIterator<Item = &'b T>) {
        self.list(items.len());
        let outer = self.path;
        for (index, item) in items.enumerate() {
            self.path = mix(outer, index as u64);
            item.save(self);
        }
        self.path = outer;
    }

    /// Writes a map, as a list of pairs.
    pub fn pairs<'b, K: State + 'b, V: State + 'b>(&mut self, pairs: impl ExactSizeIterator<Item = (&'b K, &'b V)>) {
        self.list(pairs.len());
        let outer = self.path;
        for (index, (key, value)) in pairs.enumerate() {
            self.path = mix(outer, index as u64);
            self.list(2);
            key.save(self);
            value.save(self);
        }
        self.path = outer;
    }

    /// Writes bytes: in the tree if they are few, and otherwise as pages.
    pub fn bytes(&mut self, bytes: &[u8]) {
        if bytes.len() < PAGE_SIZE {
            self.head(BYTES, bytes.len() as u64);
            self.saved.tree.extend_from_slice(bytes);
        } else {
            self.pages(bytes.len() as u64, (0..).zip(bytes.chunks(PAGE_SIZE)));
        }
    }

    /// Writes `length` bytes, given by rising page number. A page that is left out is all zeros.
    pub fn pages(&mut self, length: u64, pages: impl Iterator<Item = (u64, impl AsRef<[u8]>)>) {
        let (first, mut gaps, mut next) = (self.page_count, Vec::new(), 0);
        for (number, page) in pages {
            let bytes = page.as_ref();
            if *bytes != [0; PAGE_SIZE][..bytes.len()] {
                self.add_page(mix(self.path, number), bytes);
                gaps.push(number - std::mem::replace(&mut next, number + 1));
            }
        }
        self.list(3);
        self.head(UNSIGNED, length);
        self.head(UNSIGNED, first as u64);
        self.list(gaps.len());
        gaps.into_iter().for_each(|gap| self.head(UNSIGNED, gap));
    }

    fn add_page(&mut self, key: u64, bytes: &[u8]) {
        self.page_count += 1;
        if let Some(sink) = &mut self.sink {
            return sink(bytes);
        }
        let is_same = |page: &&&Arc<Page>| {
            let (start, rest) = page.bytes.split_at(bytes.len());
            start == bytes && rest.iter().all(|&byte| byte == 0)
        };
        let page = self.earlier.get(&key).filter(is_same).map(|&page| page.clone()).unwrap_or_else(|| {
            let mut page = Page { key, bytes: [0; PAGE_SIZE] };
            page.bytes[..bytes.len()].copy_from_slice(bytes);
            Arc::new(page)
        });
        self.saved.pages.push(page);
    }
}
