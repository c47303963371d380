//! DOS as a part of a state.

use jitdos_jit::state::{Damage, Item, State, Writer};

use super::windows::Sessions;
use super::{Dos, Succession};
use crate::devices::disk::Disks;
use crate::notices::Notices;

/// A group of fields. States of version 1 have them in DOS's own record.
fn group<T: State>(dos: Item, name: &str) -> Result<T, Damage> {
    let fields = dos.fields()?;
    if fields.has(name) { fields.get(name) } else { T::load(dos) }
}

/// A field that states of version 1 lack.
fn newer<T: State + Default>(dos: Item, name: &str) -> Result<T, Damage> {
    let fields = dos.fields()?;
    if fields.has(name) { fields.get(name) } else { Ok(T::default()) }
}

impl State for Dos {
    fn save(&self, out: &mut Writer) {
        out.record(10);
        out.field("code_page", &|out| self.code_page.save(out));
        out.field("entry", &|out| self.entry.save(out));
        out.field("comspec", &|out| self.comspec.save(out));
        out.field("dpmi", &|out| self.dpmi.save(out));
        out.field("xms", &|out| self.xms.save(out));
        out.field("ems", &|out| self.ems.save(out));
        out.field("storage", &|out| self.storage.save(out));
        out.field("session", &|out| self.session.save(out));
        out.field("tables", &|out| self.tables.save(out));
        out.field("windows", &|out| self.windows.save(out));
    }

    fn load(item: Item) -> Result<Self, Damage> {
        let fields = item.fields()?;
        let dos = Self {
            code_page: fields.get("code_page")?,
            entry: fields.get("entry")?,
            comspec: fields.get("comspec")?,
            dpmi: fields.get("dpmi")?,
            xms: fields.get("xms")?,
            ems: fields.get("ems")?,
            storage: group(item, "storage")?,
            session: group(item, "session")?,
            tables: newer(item, "tables")?,
            windows: newer(item, "windows")?,
            variables: Vec::new(),
        };
        let has_lent_pool = dos.xms.pool.can_have_lent(dos.xms.taken().chain(dos.dpmi.taken()));
        Damage::unless(dos.comspec.len() >= 3 && has_lent_pool).map(|()| dos)
    }
}

impl Dos {
    /// Takes over what ties the DOS that a loaded state replaces to the host.
    pub(crate) fn succeed(&mut self, old: Self, succession: Succession, present: &Disks, notices: &mut Notices) {
        let parked = self.windows.iter().flat_map(|windows| &windows.sessions).flat_map(Sessions::pipes);
        let pipes: Vec<_> = self.session.shells.pipes().chain(parked).cloned().collect();
        self.storage.succeed(old.storage, succession, &pipes, present, notices);
        self.variables = old.variables;
    }
}
