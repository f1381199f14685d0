//! Opens the files that the command is given.

use std::path::Path;

use anyhow::{Context, Result};
use netrole::Bytes;
use netrole::insight::ExportedSchema;
use netrole::replay::{Replay, ReplayError};

fn read<T>(path: &Path, parse: impl FnOnce(Bytes) -> Result<T>) -> Result<T> {
    let bytes = std::fs::read(path).map_err(Into::into);
    bytes.and_then(|bytes| parse(bytes.into())).with_context(|| format!("cannot read {path:?}"))
}

pub fn replay(path: &Path) -> Result<Replay> {
    let replay = read(path, |bytes| Ok(Replay::from_bytes(bytes)?))?;
    if replay.is_cut() {
        eprintln!("netrole: {path:?} was cut short, and is read up to the cut");
    }
    Ok(replay)
}

pub fn schema(path: &Path) -> Result<ExportedSchema> {
    read(path, |bytes| match Replay::from_bytes(bytes.clone()) {
        Err(ReplayError::NotAReplay) => Ok(text(&bytes).parse()?),
        replay => Ok(replay?.schema().clone()),
    })
}

/// Windows PowerShell's `>` writes UTF-16.
fn text(bytes: &[u8]) -> String {
    let from_bytes = match bytes {
        [0xff, 0xfe, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] => u16::from_be_bytes,
        _ => return String::from_utf8_lossy(bytes).into_owned(),
    };
    let units: Vec<_> = bytes.as_chunks().0.iter().copied().map(from_bytes).collect();
    String::from_utf16_lossy(&units)
}
