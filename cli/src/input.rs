//! Opens the files that the command is given.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Cursor};
use std::path::Path;

use anyhow::{Context, Result, bail};
use netrole::Bytes;
use netrole::insight::{ExportedSchema, Value};
use netrole::replay::{Replay, ReplayError};
use netrole::save::{self, SaveError};

pub fn cannot_read(path: &Path) -> String {
    format!("cannot read {path:?}")
}

/// Also gives the content of a pipe, which can neither seek nor be read twice.
fn open(path: &Path) -> Result<(Result<Replay, ReplayError>, Option<Bytes>)> {
    if path.is_file() {
        return Ok((Replay::open(File::open(path)?), None));
    }
    let content = Bytes::from(fs::read(path)?);
    Ok((Replay::from_bytes(content.clone()), Some(content)))
}

pub fn replay(path: &Path) -> Result<Replay> {
    let replay = open(path).and_then(|(replay, _)| Ok(replay?));
    replay.with_context(|| cannot_read(path)).inspect(|replay| warn_if_cut(replay, path))
}

fn warn_if_cut(replay: &Replay, path: &Path) {
    if replay.is_cut() {
        eprintln!("netrole: {path:?} was cut short, and is read up to the cut");
    }
}

pub enum Dumpable {
    Replay(Replay),
    Save(Box<dyn Iterator<Item = Result<Value, SaveError>>>),
}

pub fn replay_or_save(path: &Path) -> Result<Dumpable> {
    let opened = open(path).and_then(|(replay, content)| {
        if !matches!(replay, Err(ReplayError::NotAReplay)) {
            return Ok(Dumpable::Replay(replay.inspect(|replay| warn_if_cut(replay, path))?));
        }
        let mut file: Box<dyn BufRead> = match content {
            Some(content) => Box::new(Cursor::new(content)),
            None => Box::new(BufReader::new(File::open(path)?)),
        };
        // An empty file is as much a cut replay as a cut save.
        let is_empty = file.fill_buf()?.is_empty();
        match save::contents(file) {
            Ok(items) => Ok(Dumpable::Save(Box::new(items))),
            Err(error) if is_empty || matches!(error, SaveError::NotASave) => {
                bail!("it is not a netrole replay or save")
            }
            Err(error) => Err(error.into()),
        }
    });
    opened.with_context(|| cannot_read(path))
}

pub fn schema(path: &Path) -> Result<ExportedSchema> {
    let schema = open(path).and_then(|opened| match opened {
        (Err(ReplayError::NotAReplay), Some(content)) => Ok(text(&content).parse()?),
        (Err(ReplayError::NotAReplay), None) => Ok(text(&fs::read(path)?).parse()?),
        (replay, _) => Ok(replay?.schema().clone()),
    });
    schema.with_context(|| cannot_read(path))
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
