//! `trace`: what a recorded match costs to replicate.

mod network;
mod replay;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use netrole::prelude::*;
use netrole::sim::Link;

use crate::arguments::{chance, positive};
use crate::motion::Motion;
use network::{Loopback, Network, Simulated};
use replay::{Entity, Replay};

/// How long clients get to catch up after the last row.
const GRACE_SECONDS: u32 = 20;

#[derive(clap::Args)]
pub struct Arguments {
    /// CSV with the columns tick, id, x, y and z in metres; it may be gzipped.
    file: PathBuf,
    /// The file's ticks a second.
    #[arg(long, value_name = "N", default_value_t = 30, value_parser = clap::value_parser!(u32).range(1..=1000))]
    hz: u32,
    /// The quantisation step in metres.
    #[arg(long, value_name = "M", default_value_t = 0.01, value_parser = positive)]
    step: f64,
    /// The round trip in milliseconds.
    #[arg(long, value_name = "MS", default_value_t = 0, value_parser = clap::value_parser!(u64).range(..=5000))]
    rtt: u64,
    /// The share of packets that is lost, each way.
    #[arg(long, value_name = "P", default_value_t = 0.0, value_parser = chance)]
    loss: f64,
    /// Play in real time over QUIC on loopback, and not in the simulator.
    #[arg(long)]
    quic: bool,
    /// Play only this much of the file.
    #[arg(long, value_name = "N", value_parser = positive)]
    seconds: Option<f64>,
    /// How many clients watch.
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = clap::value_parser!(u32).range(1..=1000))]
    clients: u32,
}

pub fn run(arguments: &Arguments) -> Result<String> {
    let motion = Motion::load(&arguments.file)?;
    let schema = Schema::new("trace").with::<Entity>();
    let server =
        Server::new(&schema, ServerConfig::default().tick_rate(arguments.hz).bandwidth(u32::MAX));
    let link = Link::new().rtt(Duration::from_millis(arguments.rtt)).loss(arguments.loss);
    match arguments.quic {
        true => play(
            arguments,
            &motion,
            Loopback::new(&schema, server, &link, arguments.clients, arguments.hz)?,
        ),
        false => play(arguments, &motion, Simulated::new(server, &link, arguments.clients)?),
    }
}

fn play(arguments: &Arguments, motion: &Motion, mut network: impl Network) -> Result<String> {
    let mut replay = Replay::new(arguments.step, arguments.clients as usize);
    let limit = arguments
        .seconds
        .map_or(usize::MAX, |seconds| (seconds * f64::from(arguments.hz)).ceil() as usize);
    let (mut rows, mut ticks, bytes_before) = (0, 0, network.bytes_sent());
    for frame in motion.frames().take(limit) {
        replay.write(frame, network.server())?;
        network.tick()?;
        replay.observe(&network.clients());
        (rows, ticks) = (rows + frame.len(), ticks + 1);
    }
    let bytes = (network.bytes_sent() - bytes_before) as f64 / f64::from(arguments.clients);
    for _ in 0..GRACE_SECONDS * arguments.hz {
        if replay.check(&network.clients()).is_ok() {
            break;
        }
        network.tick()?;
        replay.observe(&network.clients());
    }
    replay.check(&network.clients())?;
    let seconds = f64::from(ticks) / f64::from(arguments.hz);
    Ok(format!(
        "played            {rows} rows in {ticks} ticks ({seconds:.1} s)\n\
         bits per row      {:.2}\n\
         bytes per second  {:.0} to each client\n\
         largest error     {:.6} m on any axis, with a step of {} m\n\
         converged         all {} clients hold the last tick played\n",
        bytes * 8.0 / rows as f64,
        bytes / seconds,
        replay.largest_error(),
        arguments.step,
        arguments.clients,
    ))
}
