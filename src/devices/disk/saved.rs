//! The disks as part of a state: what the guest has written, and enough to know each image again.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, OnceLock};

use jitdos_jit::state::{Damage, Item, PAGE_SIZE, State, Writer};

use super::{BAYS, Disk, DiskId, Disks, Geometry, MAX_WRITTEN, Medium, SECTOR, bays};
use crate::host::Fingerprint;

const SECTORS_A_PAGE: u64 = (PAGE_SIZE / SECTOR) as u64;

/// Why a state's disks are not those in the drives.
pub(crate) enum Mismatch {
    /// The drive is empty, and had a disk like this.
    Missing(String),
    Changed(DiskId),
    /// The drive was empty.
    Extra(DiskId),
    Damaged(Damage),
}

impl From<Damage> for Mismatch {
    fn from(damage: Damage) -> Self {
        Self::Damaged(damage)
    }
}

/// What tells a disk from another. A floppy's image is small enough to come along.
pub(crate) struct Identity {
    /// Of the disk with the changes in it, so that saving those to its file does not make it another.
    fingerprint: Fingerprint,
    image: Option<Vec<u8>>,
}

jitdos_jit::record! { Identity { fingerprint, image } }

impl Disk {
    fn fingerprint(&self) -> io::Result<Fingerprint> {
        Fingerprint::new(self.size, |offset, buffer| self.fetch(offset, buffer))
    }

    fn identity(&self) -> io::Result<Identity> {
        let mut image = (self.medium == Medium::Floppy).then(|| vec![0; self.image.size() as usize]);
        image.iter_mut().try_for_each(|bytes| self.image.read_at(0, bytes))?;
        Ok(Identity { fingerprint: self.fingerprint()?, image })
    }
}

/// A disk that is loaded has a blank image, until [`Disks::find`] gives it one.
impl State for Disk {
    fn save(&self, out: &mut Writer) {
        let Self { medium, geometry, size, written, image: _, whole: _, warning: _ } = self;
        let mut pages: Vec<(u64, [u8; PAGE_SIZE])> = Vec::new();
        for (number, sector) in written {
            if pages.last().is_none_or(|last| last.0 != number / SECTORS_A_PAGE) {
                pages.push((number / SECTORS_A_PAGE, [0; PAGE_SIZE]));
            }
            let last = pages.len() - 1;
            pages[last].1.as_chunks_mut().0[(number % SECTORS_A_PAGE) as usize] = **sector;
        }
        out.record(5);
        out.field("medium", &|out| medium.save(out));
        out.field("geometry", &|out| geometry.save(out));
        out.field("size", &|out| size.save(out));
        out.field("written", &|out| written.keys().copied().collect::<Vec<_>>().save(out));
        out.field("bytes", &|out| out.pages(*size, &mut pages.iter().map(|(number, page)| (*number, &page[..]))));
    }

    fn load(item: Item) -> Result<Self, Damage> {
        let fields = item.fields()?;
        let (medium, geometry, size): (Medium, Geometry, u64) =
            (fields.get("medium")?, fields.get("geometry")?, fields.get("size")?);
        let numbers: Vec<u64> = fields.get("written")?;
        Damage::unless(
            numbers.len() <= if medium == Medium::Cd { 0 } else { MAX_WRITTEN }
                && numbers.iter().all(|&number| number < size / SECTOR as u64)
                && (medium != Medium::Floppy || Geometry::of_floppy(size) == Some(geometry) && size == geometry.size()),
        )?;
        let pages = BTreeMap::from_iter(fields.get_with("bytes", Item::pages)?.1);
        let sector = |number: u64| {
            let page = pages.get(&(number / SECTORS_A_PAGE));
            (number, Box::new(page.map_or([0; SECTOR], |page| page.as_chunks().0[(number % SECTORS_A_PAGE) as usize])))
        };
        let (written, image) = (numbers.into_iter().map(sector).collect(), Arc::new(Vec::new()));
        Ok(Self { medium, geometry, size, image, written, whole: OnceLock::new(), warning: None })
    }
}

jitdos_jit::wrapper! {
    Disks
    check |it, _| (0..BAYS).all(|bay| it[bay].as_ref().is_none_or(|disk| bays(disk.medium).contains(&bay)))
}

impl Disks {
    /// For each drive.
    pub(crate) fn identities(&self) -> io::Result<Vec<Option<Identity>>> {
        self.0.iter().map(|disk| disk.as_ref().map(Disk::identity).transpose()).collect()
    }

    /// Gives disks that have been loaded their images from those that are `present`.
    pub(crate) fn find(&mut self, present: &Self, identities: Vec<Option<Identity>>) -> Result<(), Mismatch> {
        let mut identities = identities.into_iter();
        for (bay, (disk, present)) in self.0.iter_mut().zip(&present.0).enumerate() {
            let (id, identity) = (DiskId(bay), identities.next().flatten());
            let Some(disk) = disk else {
                present.as_ref().map_or(Ok(()), |_| Err(Mismatch::Extra(id)))?;
                continue;
            };
            let (fingerprint, image) = identity.map(|known| (known.fingerprint, known.image)).unzip();
            disk.image = match (present, image.flatten()) {
                (Some(present), _) if (present.medium, present.size) == (disk.medium, disk.size) => {
                    present.image.clone()
                }
                (Some(_), _) => return Err(Mismatch::Changed(id)),
                (None, Some(image)) if disk.medium == Medium::Floppy && image.len() as u64 <= disk.size => {
                    Arc::new(image)
                }
                (None, _) => {
                    let kind = ["floppy", "hard disk", "CD"][disk.medium as usize];
                    return Err(Mismatch::Missing(format!("{kind} of {} bytes", disk.size)));
                }
            };
            if fingerprint.is_some() && disk.fingerprint().ok() != fingerprint {
                return Err(if present.is_some() { Mismatch::Changed(id) } else { Damage::impossible().into() });
            }
        }
        Ok(())
    }
}
