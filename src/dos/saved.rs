//! DOS as a part of a state.

use jitdos_jit::state::{Damage, Item, State, Writer};

use super::Dos;
use crate::host::Traffic;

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
        let fields: [(&str, &dyn Fn(&mut Writer)); 20] = [
            ("code_page", &|out| self.code_page.save(out)),
            ("entry", &|out| self.entry.save(out)),
            ("comspec", &|out| self.comspec.save(out)),
            ("fs", &|out| self.fs.save(out)),
            ("own_drive", &|out| self.own_drive.save(out)),
            ("files", &|out| self.files.save(out)),
            ("fcbs", &|out| self.fcbs.save(out)),
            ("searches", &|out| self.searches.save(out)),
            ("long_searches", &|out| self.long_searches.save(out)),
            ("line_ends", &|out| self.line_ends.save(out)),
            ("generation", &|out| self.generation.save(out)),
            ("temporary_names", &|out| self.temporary_names.save(out)),
            ("dpmi", &|out| self.dpmi.save(out)),
            ("xms", &|out| self.xms.save(out)),
            ("ems", &|out| self.ems.save(out)),
            ("mscdex", &|out| self.mscdex.save(out)),
            ("contacts", &|out| self.contacts.save(out)),
            ("session", &|out| self.session.save(out)),
            ("tables", &|out| self.tables.save(out)),
            ("windows", &|out| self.windows.save(out)),
        ];
        out.record(fields.len());
        fields.into_iter().for_each(|(name, save)| out.field(name, save));
    }

    fn load(item: Item) -> Result<Self, Damage> {
        let fields = item.fields()?;
        let dos = Self {
            code_page: fields.get("code_page")?,
            entry: fields.get("entry")?,
            comspec: fields.get("comspec")?,
            fs: fields.get("fs")?,
            own_drive: fields.get("own_drive")?,
            files: fields.get("files")?,
            fcbs: fields.get("fcbs")?,
            searches: fields.get("searches")?,
            long_searches: fields.get("long_searches")?,
            line_ends: fields.get("line_ends")?,
            generation: fields.get("generation")?,
            temporary_names: fields.get("temporary_names")?,
            dpmi: fields.get("dpmi")?,
            xms: fields.get("xms")?,
            ems: fields.get("ems")?,
            mscdex: fields.get("mscdex")?,
            contacts: newer(item, "contacts")?,
            session: group(item, "session")?,
            tables: newer(item, "tables")?,
            windows: newer(item, "windows")?,
            traffic: Traffic::default(),
            buffer: Vec::new(),
            variables: Vec::new(),
            spare_openings: Vec::new(),
        };
        let has_lent_pool = dos.xms.pool.can_have_lent(dos.xms.taken().chain(dos.dpmi.taken()));
        Damage::unless(dos.comspec.len() >= 3 && has_lent_pool).map(|()| dos)
    }
}
