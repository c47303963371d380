//! The options for what is kept of a guest's writes to images.

use std::path::PathBuf;

use clap::{ArgGroup, Args, ValueHint};

use crate::frontend::changes::Generation;

#[derive(Debug, Args)]
#[command(group = ArgGroup::new("changes_command")
    .args(["list_changes", "restore_changes", "export_changes", "commit_changes", "discard_changes"])
    .conflicts_with_all(["fresh", "save_disk", "load_state", "hex", "demo", "rom", "check"]))]
pub(in crate::frontend) struct ChangesOptions {
    /// Start from the original image or ZIP; its kept changes are set aside, not deleted
    #[arg(long)]
    pub(in crate::frontend) fresh: bool,
    /// Keep changes in this folder, and use them even in a scripted run
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub(in crate::frontend) changes: Option<PathBuf>,
    /// List the changes that are kept for PROGRAM, or for everything, with their sizes, and exit
    #[arg(long)]
    pub(in crate::frontend) list_changes: bool,
    /// Bring back the changes to PROGRAM that were last set aside, and exit
    #[arg(long)]
    pub(in crate::frontend) restore_changes: bool,
    /// Write a copy of an image with its changes in it, or a folder of a ZIP's changed files, and exit
    #[arg(long, value_name = "NEW", value_hint = ValueHint::AnyPath)]
    pub(in crate::frontend) export_changes: Option<PathBuf>,
    /// Write an image's changes into the image itself, and exit
    #[arg(long)]
    pub(in crate::frontend) commit_changes: bool,
    /// Delete all the changes that are kept for PROGRAM, and exit
    #[arg(long)]
    pub(in crate::frontend) discard_changes: bool,
    /// Which changes to restore, export, commit or discard: current, scripted, or a number from --list-changes
    #[arg(long, value_name = "NAME", requires = "changes_command", conflicts_with = "list_changes")]
    pub(in crate::frontend) generation: Option<Generation>,
}

impl ChangesOptions {
    /// Whether something is to be done to the kept changes, in place of a run.
    pub(in crate::frontend) fn is_command(&self) -> bool {
        let flags = [self.list_changes, self.restore_changes, self.commit_changes, self.discard_changes];
        flags.contains(&true) || self.export_changes.is_some()
    }
}
