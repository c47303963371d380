//! The standard library's types as parts of a state.

use std::{
    collections::{BTreeMap, VecDeque},
    ffi::{OsStr, OsString},
    ops::Range,
    path::{Component, Path, PathBuf},
};

use super::{Damage, FALSE, Item, NEGATIVE, NULL, SIMPLE, State, TRUE, UNSIGNED, Writer};

fn save_number(number: i128, out: &mut Writer<'_>) {
    if number < 0 { out.head(NEGATIVE, !number as u64) } else { out.head(UNSIGNED, number as u64) }
}

fn load_number<T: TryFrom<i128>>(item: Item<'_>) -> Result<T, Damage> {
    let number = if item.major == NEGATIVE { !i128::from(item.value) } else { item.expect(UNSIGNED)?.into() };
    number.try_into().map_err(|_| Damage::impossible())
}

macro_rules! numbers {
    ($($type:ty),*) => {$(
        impl State for $type {
            fn save(&self, out: &mut Writer<'_>) {
                save_number((*self).into(), out);
            }

            fn load(item: Item<'_>) -> Result<Self, Damage> {
                load_number(item)
            }

            fn save_all(all: &[Self], out: &mut Writer<'_>) {
                out.bytes(all.iter().map(|number| number.to_le_bytes()).collect::<Vec<_>>().as_flattened());
            }

            fn save_queue(all: &VecDeque<Self>, out: &mut Writer<'_>) {
                Vec::from(all.clone()).save(out);
            }

            fn load_all(item: Item<'_>) -> Result<Vec<Self>, Damage> {
                match item.bytes()?.as_chunks() {
                    (numbers, []) => Ok(numbers.iter().map(|bytes| Self::from_le_bytes(*bytes)).collect()),
                    _ => Err(Damage::new("has the wrong length")),
                }
            }
        }
    )*};
}

numbers!(u16, u32, u64, i16, i32, i64);

impl State for u8 {
    fn save(&self, out: &mut Writer<'_>) {
        save_number((*self).into(), out);
    }

    fn load(item: Item<'_>) -> Result<Self, Damage> {
        load_number(item)
    }

    fn save_all(all: &[Self], out: &mut Writer<'_>) {
        out.bytes(all);
    }

    fn save_queue(all: &VecDeque<Self>, out: &mut Writer<'_>) {
        Vec::from(all.clone()).save(out);
    }

    fn load_all(item: Item<'_>) -> Result<Vec<Self>, Damage> {
        item.bytes()
    }
}

/// It has 31 bits, so that two can be added on any host.
impl State for usize {
    fn save(&self, out: &mut Writer<'_>) {
        save_number(*self as i128, out);
    }

    fn load(item: Item<'_>) -> Result<Self, Damage> {
        load_number::<i32>(item)?.try_into().map_err(|_| Damage::impossible())
    }
}

macro_rules! floats {
    ($($type:ty),*) => {$(
        /// As its bits.
        impl State for $type {
            fn save(&self, out: &mut Writer<'_>) {
                self.to_bits().save(out);
            }

            fn load(item: Item<'_>) -> Result<Self, Damage> {
                State::load(item).map(Self::from_bits)
            }
        }
    )*};
}

floats!(f32, f64);

impl State for bool {
    fn save(&self, out: &mut Writer<'_>) {
        out.head(SIMPLE, if *self { TRUE } else { FALSE });
    }

    fn load(item: Item<'_>) -> Result<Self, Damage> {
        let value = item.expect(SIMPLE)?;
        Damage::unless(matches!(value, FALSE | TRUE)).map(|()| value == TRUE)
    }
}

/// Null, or a list of one.
impl<T: State> State for Option<T> {
    fn save(&self, out: &mut Writer<'_>) {
        let Some(value) = self else { return out.head(SIMPLE, NULL) };
        out.list(1);
        value.save(out);
    }

    fn load(item: Item<'_>) -> Result<Self, Damage> {
        if (item.major, item.value) == (SIMPLE, NULL) { Ok(None) } else { T::load(item.parts::<1>()?[0]).map(Some) }
    }
}

impl<T: State> State for Box<T> {
    fn save(&self, out: &mut Writer<'_>) {
        T::save(self, out);
    }

    fn load(item: Item<'_>) -> Result<Self, Damage> {
        T::load(item).map(Self::new)
    }
}

impl<T: State> State for Vec<T> {
    fn save(&self, out: &mut Writer<'_>) {
        T::save_all(self, out);
    }

    fn load(item: Item<'_>) -> Result<Self, Damage> {
        T::load_all(item)
    }
}

impl<T: State, const N: usize> State for [T; N] {
    fn save(&self, out: &mut Writer<'_>) {
        T::save_all(self, out);
    }

    fn load(item: Item<'_>) -> Result<Self, Damage> {
        T::load_all(item)?.try_into().map_err(|_| Damage::new("has the wrong length"))
    }
}

impl<T: State> State for VecDeque<T> {
    fn save(&self, out: &mut Writer<'_>) {
        T::save_queue(self, out);
    }

    fn load(item: Item<'_>) -> Result<Self, Damage> {
        T::load_all(item).map(Self::from)
    }
}

impl<K: State + Ord, V: State> State for BTreeMap<K, V> {
    fn save(&self, out: &mut Writer<'_>) {
        out.pairs(self.iter());
    }

    fn load(item: Item<'_>) -> Result<Self, Damage> {
        // `collect` would compile a sort for each kind of map.
        let mut map = Self::new();
        for pair in item.list()? {
            let (key, value) = State::load(pair)?;
            map.insert(key, value);
        }
        Ok(map)
    }
}

impl<A: State, B: State> State for (A, B) {
    fn save(&self, out: &mut Writer<'_>) {
        out.list(2);
        self.0.save(out);
        self.1.save(out);
    }

    fn load(item: Item<'_>) -> Result<Self, Damage> {
        let [first, second] = item.parts()?;
        Ok((A::load(first)?, B::load(second)?))
    }
}

/// It never ends before it starts.
impl<T: State + Copy + Ord> State for Range<T> {
    fn save(&self, out: &mut Writer<'_>) {
        (self.start, self.end).save(out);
    }

    fn load(item: Item<'_>) -> Result<Self, Damage> {
        let (start, end) = State::load(item)?;
        Damage::unless(start <= end).map(|()| start..end)
    }
}

impl State for String {
    fn save(&self, out: &mut Writer<'_>) {
        out.text(self);
    }

    fn load(item: Item<'_>) -> Result<Self, Damage> {
        item.text().map(Self::from)
    }
}

/// Whether joining this to a folder's path can only name something in that folder, or if it is empty the folder.
pub fn is_plain_name(name: &OsStr) -> bool {
    let is_one = Path::new(name).components().eq([Component::Normal(name)]);
    name.is_empty() || is_one && !name.as_encoded_bytes().contains(&0)
}

/// A name in a folder, which is always [plain](is_plain_name).
impl State for OsString {
    fn save(&self, out: &mut Writer<'_>) {
        out.bytes(self.as_encoded_bytes());
    }

    fn load(item: Item<'_>) -> Result<Self, Damage> {
        #[cfg(unix)]
        let name: Self = std::os::unix::ffi::OsStringExt::from_vec(item.bytes()?);
        #[cfg(not(unix))]
        let name = Self::from(&*String::from_utf8_lossy(&item.bytes()?));
        if is_plain_name(&name) { Ok(name) } else { Err(Damage::new("names a path outside its drive")) }
    }
}

/// A path inside a drive, as a list of its names.
impl State for PathBuf {
    fn save(&self, out: &mut Writer<'_>) {
        self.iter().map(OsString::from).collect::<Vec<_>>().save(out);
    }

    fn load(item: Item<'_>) -> Result<Self, Damage> {
        Ok(OsString::load_all(item)?.into_iter().collect())
    }
}
