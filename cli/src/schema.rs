//! `netrole schema diff`.

use std::io::Write;
use std::path::Path;

use anyhow::Result;

use crate::input;

/// Says whether the builds can talk.
pub fn diff(old: &Path, new: &Path, out: &mut impl Write) -> Result<bool> {
    let differences = input::schema(old)?.differences(&input::schema(new)?);
    differences.iter().try_for_each(|difference| writeln!(out, "{difference}"))?;
    let can_talk = differences.is_empty();
    writeln!(out, "these builds {} talk to each other", if can_talk { "can" } else { "cannot" })?;
    Ok(can_talk)
}
