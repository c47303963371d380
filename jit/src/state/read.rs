//! Reading a state's tree. Its time and memory are bounded, whatever the bytes are.

use std::{cell::Cell, fmt};

use super::{BYTES, LIST, MAP, NEGATIVE, PAGE_SIZE, SIMPLE, Saved, State, TEXT, UNSIGNED};

const MAX_ITEMS: u64 = 2 << 20;
/// How many more bytes may be loaded than the pages hold. They are zeros, or pages that are named twice.
const MAX_UNSTORED: u64 = 256 << 20;

/// What is wrong with a state, and where in its tree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Damage(Box<Details>);

/// Boxed, since every field that is loaded has code to pass it on, which a page must download.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    path: String,
    problem: &'static str,
}

impl Damage {
    /// Of an item that is well formed, but that no machine could have had.
    pub fn impossible() -> Self {
        Self::new("has an impossible value")
    }

    /// `problem` goes on from the item's name.
    pub fn new(problem: &'static str) -> Self {
        Self(Box::new(Details { path: String::new(), problem }))
    }

    /// Fails unless the item `is_possible`.
    pub fn unless(is_possible: bool) -> Result<(), Self> {
        if is_possible { Ok(()) } else { Err(Self::impossible()) }
    }

    /// The same, seen from the record that has it in this field.
    pub fn within(mut self, field: &str) -> Self {
        let path = &mut self.0.path;
        *path = if path.is_empty() { field.into() } else { format!("{field}.{path}") };
        self
    }

    fn of_kind() -> Self {
        Self::new("is of the wrong kind")
    }
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { path, problem } = &*self.0;
        write!(f, "{} {problem}", if path.is_empty() { "its tree" } else { path })
    }
}

/// The moment at which a state was saved, against which its other times are checked.
#[derive(Clone, Copy, Debug, Default)]
pub struct Now {
    /// In the embedder's unit.
    pub time: u64,
    /// The engine's count.
    pub cycles: u64,
}

/// A state that is being read.
pub struct Source<'a> {
    saved: &'a Saved,
    allowance: Cell<u64>,
    now: Cell<Now>,
}

impl<'a> Source<'a> {
    /// Starts to read.
    pub fn new(saved: &'a Saved) -> Self {
        let allowance = (saved.pages.len() * PAGE_SIZE + saved.tree.len()) as u64 + MAX_UNSTORED;
        Self { saved, allowance: allowance.into(), now: Cell::default() }
    }

    /// The whole tree.
    pub fn root(&self) -> Result<Item<'_>, Damage> {
        let mut rest = &self.saved.tree[..];
        let item = self.next(&mut rest)?;
        if rest.is_empty() { Ok(item) } else { Err(Damage::new("goes on after its end")) }
    }

    /// Says what [`Item::now`] is to give.
    pub fn set_now(&self, now: Now) {
        self.now.set(now);
    }

    fn next<'b>(&'b self, rest: &mut &'b [u8]) -> Result<Item<'b>, Damage> {
        let (major, value) = head(rest)?;
        let (body, mut open, mut seen) = (*rest, 0_u64, 0);
        let mut inner = (major, value);
        loop {
            match inner {
                (BYTES | TEXT, length) => _ = take(rest, length)?,
                (LIST, items) => open = open.saturating_add(items),
                (MAP, fields) => open = open.saturating_add(fields.saturating_mul(2)),
                (UNSIGNED | NEGATIVE | SIMPLE, _) => {}
                _ => return Err(Damage::of_kind()),
            }
            if open > MAX_ITEMS - seen {
                return Err(Damage::new("has too many parts"));
            }
            if open == 0 {
                return Ok(Item { major, value, body: &body[..body.len() - rest.len()], source: self });
            }
            (open, seen, inner) = (open - 1, seen + 1, head(rest)?);
        }
    }
}

fn take<'a>(rest: &mut &'a [u8], length: u64) -> Result<&'a [u8], Damage> {
    usize::try_from(length).ok().and_then(|length| rest.split_off(..length)).ok_or_else(|| Damage::new("ends too soon"))
}

fn head(rest: &mut &[u8]) -> Result<(u8, u64), Damage> {
    let first = take(rest, 1)?[0];
    let value = match first & 31 {
        small @ ..24 => small.into(),
        size @ 24..28 => take(rest, 1 << (size - 24))?.iter().fold(0, |all, &byte| all << 8 | u64::from(byte)),
        _ => return Err(Damage::of_kind()),
    };
    Ok((first >> 5, value))
}

/// One value in the tree.
#[derive(Clone, Copy)]
pub struct Item<'a> {
    pub(super) major: u8,
    pub(super) value: u64,
    body: &'a [u8],
    source: &'a Source<'a>,
}

/// Pages by rising number.
type Pages<'a> = Vec<(u64, &'a [u8; PAGE_SIZE])>;

impl<'a> Item<'a> {
    /// When the state was saved.
    pub fn now(self) -> Now {
        self.source.now.get()
    }

    pub(super) fn expect(self, major: u8) -> Result<u64, Damage> {
        if self.major == major { Ok(self.value) } else { Err(Damage::of_kind()) }
    }

    /// As a text.
    pub fn text(self) -> Result<&'a str, Damage> {
        self.expect(TEXT).and_then(|_| std::str::from_utf8(self.body).map_err(|_| Damage::of_kind()))
    }

    /// As a list.
    pub fn list(self) -> Result<Vec<Self>, Damage> {
        let mut rest = self.body;
        (0..self.expect(LIST)?).map(|_| self.source.next(&mut rest)).collect()
    }

    /// As a list of a known length.
    pub fn parts<const N: usize>(self) -> Result<[Self; N], Damage> {
        self.list()?.try_into().map_err(|_| Damage::new("has the wrong length"))
    }

    /// As a record.
    pub fn fields(self) -> Result<Fields<'a>, Damage> {
        let mut rest = self.body;
        let field = |_| Ok((self.source.next(&mut rest)?.text()?, self.source.next(&mut rest)?));
        (0..self.expect(MAP)?).map(field).collect::<Result<_, _>>().map(Fields)
    }

    /// As a list that starts with a name: that name, and the rest.
    pub fn variant(self) -> Result<(&'a str, Self), Damage> {
        let (mut body, value) = (self.body, self.expect(LIST)?.checked_sub(1).ok_or_else(Damage::of_kind)?);
        let name = self.source.next(&mut body)?.text()?;
        Ok((name, Self { value, body, ..self }))
    }

    /// Loads the first item of a list, and leaves the rest.
    pub fn pop<T: State>(&mut self) -> Result<T, Damage> {
        self.value = self.expect(LIST)?.checked_sub(1).ok_or_else(|| Damage::new("has the wrong length"))?;
        T::load(self.source.next(&mut self.body)?)
    }

    /// As bytes.
    pub fn bytes(self) -> Result<Vec<u8>, Damage> {
        if self.major == BYTES {
            return Ok(self.body.to_vec());
        }
        let (length, pages) = self.pages()?;
        self.spend(length)?;
        let mut bytes = vec![0; length as usize];
        for (number, page) in pages {
            bytes[number as usize * PAGE_SIZE..].iter_mut().zip(page).for_each(|(byte, stored)| *byte = *stored);
        }
        Ok(bytes)
    }

    /// As bytes in pages: their length, and the pages that are not all zeros.
    pub fn pages(self) -> Result<(u64, Pages<'a>), Damage> {
        let [length, first, gaps] = self.parts()?;
        let (length, gaps, mut next) = (u64::load(length)?, gaps.list()?, 0_u64);
        let stored = self.source.saved.pages.get(usize::load(first)?..).and_then(|rest| rest.get(..gaps.len()));
        let place = |(gap, page): (Self, &'a std::sync::Arc<super::Page>)| {
            let number = next.saturating_add(u64::load(gap)?);
            next = number.saturating_add(1);
            Damage::unless(number < length.div_ceil(PAGE_SIZE as u64)).map(|()| (number, &page.bytes))
        };
        let pages = gaps.into_iter().zip(stored.ok_or_else(|| Damage::new("names a page that is missing"))?);
        Ok((length, pages.map(place).collect::<Result<_, _>>()?))
    }

    /// Counts bytes that are about to be allocated.
    fn spend(self, length: u64) -> Result<(), Damage> {
        let left = self.source.allowance.get().checked_sub(length).filter(|_| length <= isize::MAX as u64);
        left.map(|left| self.source.allowance.set(left)).ok_or_else(|| Damage::new("is too large"))
    }
}

/// The fields of a record.
pub struct Fields<'a>(Vec<(&'a str, Item<'a>)>);

impl<'a> Fields<'a> {
    /// Whether there is a field of this name.
    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|field| field.0 == name)
    }

    /// A field, unread.
    pub fn item(&self, name: &str) -> Result<Item<'a>, Damage> {
        let found = self.0.iter().find(|field| field.0 == name);
        found.map(|field| field.1).ok_or_else(|| Damage::new("is missing").within(name))
    }

    /// Loads a field.
    pub fn get<T: State>(&self, name: &str) -> Result<T, Damage> {
        self.get_with(name, T::load)
    }

    /// Loads a field in a way of its own.
    #[inline(never)]
    pub fn get_with<T>(&self, name: &str, load: fn(Item<'a>) -> Result<T, Damage>) -> Result<T, Damage> {
        load(self.item(name)?).map_err(|damage| damage.within(name))
    }
}
