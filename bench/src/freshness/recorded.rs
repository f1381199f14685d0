//! `link`: the age of state over a recorded mobile link, in the simulator.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use netrole::ConnectionEvent;
use netrole::prelude::*;
use netrole::sim::{Link, Sim};

use super::{Ages, server};
use crate::motion::read_text;

const MAHIMAHI_PACKET_BYTES: u32 = 1500;
/// A capacity trace has no delay of its own.
const MAHIMAHI_ROUND_TRIP: Duration = Duration::from_millis(40);
/// Mobile networks seldom drop what they have queued.
const QUEUE: Duration = Duration::from_secs(10);
const SAMPLE: Duration = Duration::from_millis(10);
const MAX_MILLISECONDS: f64 = 86_400_000.0;

#[derive(clap::Args)]
pub struct Arguments {
    /// A Mahimahi trace of the link to the client, or CSV with the columns send_ms and rtt_ms.
    down: PathBuf,
    /// The same for the way back. By default it is the same file.
    up: Option<PathBuf>,
}

/// Returns the link and the length of the recording.
fn read_link(path: &Path) -> Result<(Link, Duration)> {
    let text = String::from_utf8(read_text(path)?)?;
    let mut lines = text
        .trim_start_matches('\u{feff}')
        .lines()
        .map(str::trim)
        .zip(1..)
        .filter(|(line, _)| !line.is_empty())
        .peekable();
    let has_round_trips = lines.next_if(|(line, _)| *line == "send_ms,rtt_ms").is_some();
    let rows = lines.map(|(line, number)| {
        let time = |text: &str| {
            text.trim()
                .parse()
                .ok()
                .filter(|ms| (0.0..MAX_MILLISECONDS).contains(ms))
                .map(|ms: f64| Duration::from_secs_f64(ms / 1000.0))
        };
        let (first, second) =
            if has_round_trips { line.split_once(',').unwrap_or_default() } else { (line, "0") };
        time(first)
            .zip(time(second))
            .with_context(|| format!("line {number}: expected milliseconds, and found {line:?}"))
    });
    let rows = rows.collect::<Result<Vec<_>>>()?;
    let length = rows.last().map(|(time, _)| *time).unwrap_or_default();
    ensure!(!length.is_zero() && rows.is_sorted_by_key(|(time, _)| *time), "the times must rise");
    if !has_round_trips {
        let link = Link::new().rtt(MAHIMAHI_ROUND_TRIP).queue(QUEUE);
        return Ok((
            link.schedule(MAHIMAHI_PACKET_BYTES, rows.iter().map(|(time, _)| *time)),
            length,
        ));
    }
    let delays = (0..=length.div_duration_f64(SAMPLE) as u32).map(|index| {
        Some(
            rows[rows.partition_point(|(time, _)| *time <= SAMPLE * index).saturating_sub(1)].1 / 2,
        )
    });
    Ok((Link::new().trace(SAMPLE, delays), length))
}

pub fn run(Arguments { down, up }: &Arguments) -> Result<String> {
    let read = |path: &PathBuf| read_link(path).with_context(|| format!("cannot use {path:?}"));
    let ((down, length), (up, _)) = (read(down)?, read(up.as_ref().unwrap_or(down))?);
    let mut report =
        format!("age in ms, over {:3} s {}    kB/s  resumes\n", length.as_secs(), Ages::HEADING);
    for (name, adapts) in [("adapting", true), ("at a fixed rate", false)] {
        let mut sim = Sim::new(server(ServerConfig::default().adapt_to_congestion(adapts)), 1);
        let (client, mut ages) =
            (sim.dial_resumable(Link::new(), ClientConfig::default()), Ages::default());
        sim.set_links(client, down.clone(), up.clone());
        while sim.elapsed() < length {
            sim.run_frame(SAMPLE);
            ages.note(sim.elapsed(), sim.client(client));
        }
        ensure!(
            sim.client(client).is_connected(),
            "the client was lost: {:?}",
            sim.client(client).disconnect_reason()
        );
        let resumes = sim
            .server_mut()
            .drain_connection_events()
            .filter(|event| matches!(event, ConnectionEvent::Resumed(_)))
            .count();
        let rate = sim.traffic(client).down_bytes as f64 / length.as_secs_f64() / 1000.0;
        writeln!(report, "{name:<22}{}{rate:8.1}{resumes:9}", ages.columns())?;
    }
    Ok(report)
}
