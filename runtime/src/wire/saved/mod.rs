//! Values as a save has them: exact, and with their names, so that another build can read them.
//!
//! They are CBOR. The tags have meanings of their own, which `docs/saves.md` lists.

mod loader;
mod saver;
mod show;

pub use ciborium::Value as Saved;
pub use loader::{Filler, Loader, Mismatch, NoFiller};
pub use saver::Saver;

pub(crate) use saver::Written;
pub(crate) use show::show_saved;

/// How deeply a saved value may nest, in arrays and tags. It has room for any that can be sent.
pub(crate) const MAX_SAVED_DEPTH: usize = 400;

pub(crate) mod tag {
    pub(crate) const SOME: u64 = 6;
    pub(crate) const OK: u64 = 7;
    pub(crate) const ERR: u64 = 8;
    pub(crate) const ACTOR: u64 = 9;
    pub(crate) const CLIENT: u64 = 10;
    pub(crate) const TIMER: u64 = 11;
    pub(crate) const SERDE: u64 = 12;
    /// A record's tag is this plus the number of its [`Names`](super::Names).
    pub(crate) const FIRST_RECORD: u64 = 16;
}

/// The names of a struct or of one variant of an enum, as a derive declares them.
#[derive(Debug)]
pub struct Record {
    /// Empty for a struct.
    pub variant: &'static str,
    /// Each is empty in a tuple.
    pub members: &'static [&'static str],
}

/// A [`Record`] as a save's header has it. The names of the fields are in the file.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub(crate) struct Names {
    pub(crate) variant: String,
    pub(crate) members: Vec<String>,
}

/// The names and the members of a value that is a record.
fn as_record<'a>(saved: &'a Saved, names: &'a [Names]) -> Option<(&'a Names, &'a [Saved])> {
    let (tag, members) = saved.as_tag()?;
    let names = names.get(usize::try_from(tag.checked_sub(tag::FIRST_RECORD)?).ok()?)?;
    let members = members.as_array().filter(|members| members.len() == names.members.len())?;
    Some((names, members))
}
