//! `congestion`: the age of state over real QUIC, through a relay that drops and throttles.

use std::fmt::Write;
use std::time::{Duration, Instant};

use anyhow::Result;
use netrole::ServerConfig;
use netrole_quic::QuicConfig;

use super::{Ages, TICK_MS, schema, server};
use crate::relay::Way;
use crate::relayed::Relayed;

const DELAY: Duration = Duration::from_millis(50);
const SETTLING: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub struct Arguments {
    /// How long each condition lasts.
    #[arg(long, value_name = "N", default_value = "30", value_parser = crate::arguments::seconds)]
    seconds: Duration,
    /// Sends the packets on QUIC streams.
    #[arg(long)]
    streams: bool,
    /// Turns `adapt_to_congestion` off, which leaves only QUIC's window.
    #[arg(long)]
    fixed_rate: bool,
}

/// Also returns the bytes a second on the wire, and the last moment at which a state was over `fresh`.
pub(super) fn watch(
    game: &mut Relayed,
    time: Duration,
    fresh: f64,
) -> Result<(Ages, f64, Duration)> {
    let (start, before, mut ages, mut stale_at) =
        (Instant::now(), game.relay.down().bytes, Ages::default(), Duration::ZERO);
    while start.elapsed() < time {
        game.frame()?;
        if ages.note(game.server.server_time(), &game.client) > fresh {
            stale_at = start.elapsed();
        }
    }
    Ok((ages, (game.relay.down().bytes - before) as f64 / time.as_secs_f64(), stale_at))
}

pub fn run(&Arguments { seconds, streams, fixed_rate }: &Arguments) -> Result<String> {
    let quic = QuicConfig::default().datagrams(!streams);
    let mut game = Relayed::new(
        &schema(),
        server(ServerConfig::default().adapt_to_congestion(!fixed_rate)),
        &quic,
        Way { delay: DELAY, ..Way::default() },
    )?;
    game.run_for(SETTLING)?;
    let mut report = format!("age in ms, at 100 ms  {}    kB/s\n", Ages::HEADING);
    let mut row = |name: &str, (ages, rate, _): (Ages, f64, Duration)| {
        writeln!(report, "{name:<22}{}{:8.1}", ages.columns(), rate / 1000.0)
    };
    let clear = watch(&mut game, SETTLING, f64::MAX)?;
    let (fresh, wanted) = (clear.0.0.iter().copied().fold(0.0, f64::max) + TICK_MS, clear.1);
    row("clear", clear)?;

    game.relay.down().bytes_per_second = Some(wanted as u32 / 2);
    row("half the bandwidth", watch(&mut game, seconds, fresh)?)?;
    game.relay.down().bytes_per_second = None;
    let (_, _, recovery) = watch(&mut game, SETTLING, fresh)?;

    game.relay.down().loss = 0.2;
    game.relay.up().loss = 0.2;
    row("20% loss each way", watch(&mut game, seconds, fresh)?)?;
    writeln!(
        report,
        "within a tick of clear {} ms after the bandwidth was back",
        recovery.as_millis()
    )?;
    Ok(report)
}
