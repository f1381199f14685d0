//! Bumpers: a Bevy game in which every client predicts avian's physics. `rules.rs` is the game.

mod bot;
mod check;
mod rules;
mod session;
#[cfg(test)]
mod tests;
#[cfg(feature = "window")]
mod window;

use std::io::{Write, stdout};
use std::net::Ipv4Addr;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::Parser;
use netrole::sim::Link;
use netrole_quic::{Fingerprint, Identity, QuicConfig, QuicListener, Trust};

use session::{Route, Session};

const BOTS: u64 = 2;
const HEADLESS_TIME: Duration = Duration::from_secs(10);

/// Without a command, hosts a game with bots over QUIC on loopback, and plays in it.
#[derive(Parser)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// Adds this round trip, in milliseconds, for the players in this process.
    #[arg(long, global = true, value_name = "MS", default_value_t = 0, value_parser = clap::value_parser!(u64).range(..=5000))]
    rtt: u64,
    /// Loses this share of their packets, each way.
    #[arg(long, global = true, value_name = "P", default_value_t = 0.0, value_parser = chance)]
    loss: f64,
    /// Opens no window: bots play, and a report is printed.
    #[arg(long, global = true)]
    headless: bool,
    /// Stops after this long. Headless, the default is 10.
    #[arg(long, global = true, value_name = "N", value_parser = seconds)]
    seconds: Option<Duration>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Runs a server, and prints the command that joins it.
    Serve {
        /// Where to listen; `[::]:7777` takes connections from other machines.
        #[arg(default_value = "127.0.0.1:7777")]
        address: String,
    },
    /// Joins a server.
    Join {
        /// The server, as host:port.
        address: String,
        /// The fingerprint that the server printed. Without it, the server needs a real certificate.
        #[arg(long)]
        fingerprint: Option<Fingerprint>,
    },
}

fn chance(text: &str) -> Result<f64, &'static str> {
    let chance = text.parse().ok().filter(|chance| (0.0..1.0).contains(chance));
    chance.ok_or("expected a fraction from 0 to below 1, such as 0.05")
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.filter(|seconds| !seconds.is_zero()).ok_or("expected a number of seconds above zero")
}

/// A listener, and the route to it from this machine.
fn listen(address: &str, link: Link) -> Result<(QuicListener, Route)> {
    let listener = QuicConfig::default().listen(address, &Identity::self_signed()?)?;
    let mut address = listener.local_address();
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    let route =
        Route { address: address.to_string(), trust: Trust::Pinned(listener.fingerprint()), link };
    Ok((listener, route))
}

#[cfg(feature = "window")]
fn play_in_window(
    listener: Option<QuicListener>,
    route: Route,
    limit: Option<Duration>,
) -> Result<()> {
    let (connect, (window, closed)) = (route.connect(0)?, std::sync::mpsc::channel::<()>());
    let is_open =
        move |_: &Session, _| closed.try_recv() == Err(std::sync::mpsc::TryRecvError::Empty);
    let bots = if listener.is_some() { BOTS } else { 0 };
    let hosting =
        std::thread::spawn(move || Session::new(listener, &route, bots)?.run_while(is_open));
    let played = window::play(connect, limit);
    drop(window);
    hosting.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).and(played)
}

#[cfg(not(feature = "window"))]
fn play_in_window(_: Option<QuicListener>, _: Route, _: Option<Duration>) -> Result<()> {
    anyhow::bail!("this build lacks the feature `window`; use `--headless` or `serve`")
}

fn run(Arguments { command, rtt, loss, headless, seconds }: Arguments) -> Result<()> {
    let link = Link::new().rtt(Duration::from_millis(rtt)).loss(loss);
    let (listener, route) = match &command {
        None => listen("127.0.0.1:0", link).map(|(listener, route)| (Some(listener), route))?,
        Some(Command::Serve { address }) => {
            let (listener, route) = listen(address, link)?;
            writeln!(
                stdout(),
                "join with: bumpers join {} --fingerprint {}",
                route.address,
                listener.fingerprint()
            )?;
            (Some(listener), route)
        }
        Some(Command::Join { address, fingerprint }) => {
            let trust = fingerprint.map_or(Trust::SystemRoots, Trust::Pinned);
            (None, Route { address: address.clone(), trust, link })
        }
    };
    if headless {
        let bots = if listener.is_some() { BOTS } else { 1 };
        let report = Session::new(listener, &route, bots)?
            .play_and_check(seconds.unwrap_or(HEADLESS_TIME))?;
        Ok(stdout().write_all(report.as_bytes())?)
    } else if let Some(Command::Serve { .. }) = command {
        Session::new(listener, &route, 0)?
            .run_while(|_, played| seconds.is_none_or(|limit| played < limit))
    } else {
        play_in_window(listener, route, seconds)
    }
}

fn main() -> ExitCode {
    match run(Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("bumpers: {error:#}");
            ExitCode::FAILURE
        }
    }
}
