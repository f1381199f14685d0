//! `netrole schema diff`.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use netrole::insight::SaveRisk;

use crate::input;

/// Says whether the change is safe, for peers and for saves.
pub fn diff(old: &Path, new: &Path, out: &mut impl Write) -> Result<bool> {
    let (old, new) = (input::schema(old)?, input::schema(new)?);
    let (differences, risks) = (old.differences(&new), old.save_risks(&new));
    differences.iter().try_for_each(|difference| writeln!(out, "{difference}"))?;
    risks.iter().try_for_each(|risk| writeln!(out, "{risk}"))?;
    let (can_talk, are_saves_safe) =
        (differences.is_empty(), !risks.iter().any(SaveRisk::is_harmful));
    if old != new {
        writeln!(out, "old saves {}", if are_saves_safe { "are safe" } else { "are not safe" })?;
    }
    let can = if can_talk { "can" } else { "cannot" };
    match (old.version(), new.version()) {
        (old, new) if old == new => writeln!(out, "these builds {can} talk to each other")?,
        (old, new) => {
            writeln!(out, "a client of version {old} {can} join a server of version {new}")?
        }
    }
    Ok(can_talk && are_saves_safe)
}
