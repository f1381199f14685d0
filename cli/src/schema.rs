//! `netrole schema diff`.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use netrole::insight::{SaveRisk, SchemaDifference};

use crate::input;

/// Whether both are about one field or type, and so go on one line.
fn is_about(risk: &SaveRisk, difference: &SchemaDifference) -> bool {
    use {SaveRisk::*, SchemaDifference::*};
    match (risk, difference) {
        (Dropped(own) | Unfit(own) | LeftToMigrate(own), Removed(name) | Changed { name, .. }) => {
            own == name
        }
        _ => false,
    }
}

/// Says whether the change is safe, for peers and for saves.
pub fn diff(old: &Path, new: &Path, out: &mut impl Write) -> Result<bool> {
    let (old, new) = (input::schema(old)?, input::schema(new)?);
    let (differences, mut risks) = (old.differences(&new), old.save_risks(&new));
    let (can_talk, are_saves_safe) =
        (differences.is_empty(), !risks.iter().any(SaveRisk::is_harmful));
    for difference in &differences {
        write!(out, "{difference}")?;
        match difference {
            SchemaDifference::Added(_) if new.version() > old.version() => {
                write!(out, " without `since`")?
            }
            SchemaDifference::Version { .. } if new.version() > old.version() => {
                write!(out, "; see `accept_since`")?
            }
            _ => {}
        }
        risks
            .extract_if(.., |risk| is_about(risk, difference))
            .try_for_each(|risk| write!(out, "; {risk}"))?;
        writeln!(out)?;
    }
    risks.iter().try_for_each(|risk| writeln!(out, "{risk}"))?;
    let can = if can_talk { "can" } else { "cannot" };
    match (old.version(), new.version()) {
        (old, new) if old == new => write!(out, "these builds {can} talk to each other")?,
        (old, new) => {
            write!(out, "a client of version {old} {can} join a server of version {new}")?
        }
    }
    if old != new {
        write!(out, ", and old saves are {}", if are_saves_safe { "safe" } else { "not safe" })?;
    }
    writeln!(out)?;
    Ok(can_talk && are_saves_safe)
}
