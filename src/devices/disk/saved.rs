//! The disks as part of a state: what the guest has written, and enough to know each image again.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use jitdos_jit::state::{Damage, Item, PAGE_SIZE, State, Writer};

use super::written::MAX_WRITTEN;
use super::{BAYS, Disk, DiskId, Disks, Geometry, Medium, SECTOR, bays};
use crate::host::Fingerprint;
use crate::host::changes::{Change, Layer};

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
    /// The CRC-32 of the image's sectors that the changes hide, which newer work in the image would alter.
    hidden: Option<u32>,
    image: Option<Vec<u8>>,
}

jitdos_jit::record! { Identity { fingerprint, hidden = None, image } }

impl Disk {
    fn fingerprint(&self) -> io::Result<Fingerprint> {
        Fingerprint::new(self.size, |offset, buffer| self.fetch(offset, buffer))
    }

    fn identity(&self) -> io::Result<Identity> {
        let mut image = (self.medium == Medium::Floppy).then(|| vec![0; self.image.size() as usize]);
        image.iter_mut().try_for_each(|bytes| self.image.read_at(0, bytes))?;
        Ok(Identity { fingerprint: self.fingerprint()?, hidden: Some(self.hidden()?.0), image })
    }

    /// The CRC-32 of the image's sectors under the changes, and whether those are the same as the changes.
    fn hidden(&self) -> io::Result<(u32, bool)> {
        let (original, mut crc, mut is_same) = (self.original(), crc32fast::Hasher::new(), true);
        self.written.describe(&mut |change| {
            if let Change::Sectors { offset, bytes } = change {
                let mut beneath = vec![0; bytes.len()];
                original.fetch(offset, &mut beneath)?;
                crc.update(&beneath);
                is_same &= beneath == bytes;
            }
            Ok(())
        })?;
        Ok((crc.finalize(), is_same))
    }

    /// Whether its image is the one that a state was saved with, or that one with the state's changes written into it.
    fn is_image_of(&mut self, identity: Identity) -> io::Result<bool> {
        let hidden = match (identity.hidden, identity.image) {
            (None, Some(image)) => Some(Self { image: Arc::new(image), ..self.clone() }.hidden()?.0),
            (hidden, _) => hidden,
        };
        let (found, has_changes) = self.hidden()?;
        self.may_hide_newer = hidden.is_none() && !has_changes;
        Ok(self.fingerprint()? == identity.fingerprint && (has_changes || hidden.is_none_or(|hidden| hidden == found)))
    }
}

/// A disk that is loaded has a blank image, until [`Disks::find`] gives it one.
impl State for Disk {
    fn save(&self, out: &mut Writer) {
        let Self { medium, geometry, size, written, player, number, is_new, door, .. } = self;
        let pages = || {
            let mut sectors = written.all().peekable();
            std::iter::from_fn(move || {
                let (number, mut page) = (sectors.peek()?.0 / SECTORS_A_PAGE, [0; PAGE_SIZE]);
                while let Some((sector, bytes)) = sectors.next_if(|(sector, _)| sector / SECTORS_A_PAGE == number) {
                    page.as_chunks_mut().0[(sector % SECTORS_A_PAGE) as usize] = *bytes;
                }
                Some((number, page))
            })
        };
        out.record(9);
        out.field("door", &|out| door.save(out));
        out.field("player", &|out| player.save(out));
        out.field("number", &|out| number.save(out));
        out.field("is_new", &|out| is_new.save(out));
        out.field("medium", &|out| medium.save(out));
        out.field("geometry", &|out| geometry.save(out));
        out.field("size", &|out| size.save(out));
        out.field("written", &|out| written.all().map(|(number, _)| number).collect::<Vec<_>>().save(out));
        out.field("bytes", &|out| out.pages(*size, pages()));
    }

    fn load(item: Item) -> Result<Self, Damage> {
        let fields = item.fields()?;
        let (medium, geometry, size): (Medium, Geometry, u64) =
            (fields.get("medium")?, fields.get("geometry")?, fields.get("size")?);
        let numbers: Vec<u64> = fields.get("written")?;
        Damage::unless(
            numbers.len() <= if medium == Medium::Cd { 0 } else { MAX_WRITTEN }
                && numbers.iter().all(|&number| number < size / SECTOR as u64)
                && (medium != Medium::Floppy || geometry.is_floppy() && size == geometry.size()),
        )?;
        let pages = BTreeMap::from_iter(fields.get_with("bytes", Item::pages)?.1);
        let mut disk = Self::unchanged(medium, geometry, size, Arc::new(Vec::new()));
        if fields.has("player") {
            disk.player = fields.get("player")?;
            disk.number = fields.get("number")?;
            disk.is_new = fields.get("is_new")?;
        }
        if fields.has("door") {
            disk.door = fields.get("door")?;
        }
        for number in numbers {
            let page = pages.get(&(number / SECTORS_A_PAGE));
            let index = (number % SECTORS_A_PAGE) as usize;
            disk.written.insert(number, page.map_or(&[0; SECTOR], |page| &page.as_chunks().0[index]));
        }
        Ok(disk)
    }
}

impl State for Disks {
    fn save(&self, out: &mut Writer) {
        self.bays.save(out);
    }

    fn load(item: Item) -> Result<Self, Damage> {
        let loaded = Self { bays: State::load(item)?, spares: Vec::new() };
        let fits = |bay: usize| loaded.bays[bay].as_ref().is_none_or(|disk| bays(disk.medium).contains(&bay));
        Damage::unless((0..BAYS).all(fits)).map(|()| loaded)
    }
}

impl Disks {
    /// For each drive.
    pub(crate) fn identities(&self) -> io::Result<Vec<Option<Identity>>> {
        self.bays.iter().map(|disk| disk.as_ref().map(Disk::identity).transpose()).collect()
    }

    /// Gives disks that have been loaded their images and journals from those that are `present`.
    pub(crate) fn find(&mut self, present: &Self, identities: Vec<Option<Identity>>) -> Result<(), Mismatch> {
        let mut identities = identities.into_iter();
        self.take_spares(present);
        let drives = present;
        for (bay, (disk, present)) in self.bays.iter_mut().zip(&drives.bays).enumerate() {
            let (id, identity) = (DiskId(bay), identities.next().flatten());
            let Some(disk) = disk else {
                present.as_ref().map_or(Ok(()), |_| Err(Mismatch::Extra(id)))?;
                continue;
            };
            let present = match present {
                Some(_) => Some(drives.numbered(id, disk.number).ok_or(Mismatch::Changed(id))?),
                None => None,
            };
            disk.image = match (present, identity.as_ref().and_then(|known| known.image.as_ref())) {
                (Some(present), _) if (present.medium, present.size) == (disk.medium, disk.size) => {
                    disk.disc = present.disc.clone();
                    disk.journal = present.journal.clone();
                    disk.pinned = present.pinned.clone();
                    disk.may_hide_newer = present.may_hide_newer;
                    present.image.clone()
                }
                (Some(_), _) => return Err(Mismatch::Changed(id)),
                (None, Some(image)) if disk.medium == Medium::Floppy && image.len() as u64 <= 2 * disk.size => {
                    Arc::new(image.clone())
                }
                (None, _) => {
                    let kind = ["floppy", "hard disk", "CD"][disk.medium as usize];
                    return Err(Mismatch::Missing(format!("{kind} of {} bytes", disk.size)));
                }
            };
            if identity.is_some_and(|identity| !disk.is_image_of(identity).unwrap_or(false)) {
                return Err(if present.is_some() { Mismatch::Changed(id) } else { Damage::impossible().into() });
            }
        }
        Ok(())
    }
}
