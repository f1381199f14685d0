//! `netrole profile`.

mod advice;
mod chart;
mod page;
mod report;
mod text;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::input;
use report::Report;

/// `html` is whether to write a page, and where if not beside the replay.
pub fn run(path: &Path, html: Option<Option<PathBuf>>, out: &mut impl Write) -> Result<()> {
    let report = Report::of(&input::replay(path)?).with_context(|| input::cannot_read(path))?;
    let advice = advice::about(&report);
    if let Some(file) = html {
        let file = file.unwrap_or_else(|| path.with_added_extension("html"));
        let may_replace =
            std::fs::read(&file).map_or(true, |old| old.is_empty() || page::is_ours(&old));
        ensure!(
            may_replace,
            "{file:?} exists and is not an earlier profile; name another file after `--html`"
        );
        std::fs::write(&file, page::render(&report, &advice))
            .with_context(|| format!("cannot write {file:?}"))?;
        eprintln!("netrole: wrote {file:?}");
    }
    Ok(text::print(&report, &advice, out)?)
}
