//! `netrole dump`.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use netrole::insight::{Action, Event, Value};
use netrole::replay::Entry;

use crate::input::{self, Dumpable};

#[derive(serde::Serialize)]
struct Line<'a> {
    /// In seconds from the start.
    time: f64,
    tick: u64,
    event: &'static str,
    #[serde(rename = "type")]
    type_name: &'a str,
    /// As it is in the fields that refer to it.
    actor: String,
    bits: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    fields: Option<BTreeMap<&'a str, &'a Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rpc: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    arguments: Option<&'a [Value]>,
}

fn line(time: f64, event: &Event) -> Line<'_> {
    let fields =
        || Some(event.fields().iter().map(|field| (field.name.as_str(), &field.value)).collect());
    let (name, fields, call) = match &event.action {
        Action::Spawn(_) => ("spawn", fields(), None),
        Action::Update(_) => ("update", fields(), None),
        Action::Call(rpc, arguments) => ("call", None, Some((rpc.as_str(), arguments.as_slice()))),
        Action::Close => ("close", None, None),
        _ => ("other", None, None),
    };
    let (Event { tick, type_name, actor, bits, .. }, (rpc, arguments)) = (event, call.unzip());
    Line {
        time,
        tick: *tick,
        event: name,
        type_name,
        actor: actor.to_string(),
        bits: *bits,
        fields,
        rpc,
        arguments,
    }
}

fn write_line(line: &impl serde::Serialize, out: &mut impl Write) -> Result<()> {
    // JSON lets some controls through that a terminal would act on.
    for piece in serde_json::to_string(line)?.split_inclusive(char::is_control) {
        match piece.chars().next_back().filter(|last| last.is_control()) {
            Some(last) => write!(out, "{}\\u{:04x}", piece.trim_end_matches(last), u32::from(last)),
            None => write!(out, "{piece}"),
        }?;
    }
    Ok(writeln!(out)?)
}

pub fn run(path: &Path, out: &mut impl Write) -> Result<()> {
    match input::replay_or_save(path)? {
        Dumpable::Replay(replay) => replay.try_entries().try_for_each(|entry| {
            let (time, entry) = entry.with_context(|| input::cannot_read(path))?;
            let Entry::Event(event) = entry else { return Ok(()) };
            write_line(&line(time.as_micros() as f64 / 1e6, &event), out)
        }),
        Dumpable::Save(mut items) => items
            .try_for_each(|item| write_line(&item.with_context(|| input::cannot_read(path))?, out)),
    }
}
