//! The command line.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::{CommandFactory, FromArgMatches};
use example_settings::Settings;
use netrole::Options;
use netrole::prelude::*;
use netrole::sim::{Impaired, Link};
use netrole_quic::{Fingerprint, Trust};

use crate::host::Host;
use crate::window::Source;
use crate::{Game, replay, window};

const HEADLESS_TIME: Duration = Duration::from_secs(10);

/// Without a command, hosts a game with bots over QUIC on loopback, and plays in it.
#[derive(Clone, clap::Parser)]
#[command(version)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// Adds this round trip, in milliseconds.
    #[arg(long, global = true, value_name = "MS", default_value_t = 0, value_parser = clap::value_parser!(u64).range(..=5000))]
    rtt: u64,
    /// Loses this share of the packets, each way.
    #[arg(long, global = true, value_name = "P", default_value_t = 0.0, value_parser = chance)]
    loss: f64,
    /// Opens no window: bots play, and a report is printed.
    #[arg(long, global = true)]
    headless: bool,
    /// Stops after this long. Headless, the default is 10.
    #[arg(long, global = true, value_name = "N", value_parser = seconds)]
    seconds: Option<Duration>,
    /// How many bots the server has. `serve` has none unless it is headless.
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u32).range(..=64))]
    bots: Option<u32>,
    /// What to be called.
    #[arg(long, global = true, default_value = "Player")]
    name: String,
    /// A TOML file with the tables `[server]`, `[client]` and `[quic]`.
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Writes a replay to a new file: what this player is sent, or without a player, everything.
    #[arg(long, global = true, value_name = "FILE")]
    record: Option<PathBuf>,
}

#[derive(Clone, clap::Subcommand)]
enum Command {
    /// Runs a server, and prints the command that joins it.
    Serve {
        /// Where to listen; `[::]:7777` takes connections from other machines.
        #[arg(default_value = "127.0.0.1:7777")]
        address: String,
    },
    /// Joins a server.
    Join {
        /// The server, as host:port or host:port?name=Ann.
        address: String,
        /// The fingerprint that the server printed. Without it, the server needs a real certificate.
        #[arg(long)]
        fingerprint: Option<Fingerprint>,
    },
    /// Plays what `--record` wrote.
    Replay {
        /// The recording.
        file: PathBuf,
    },
    /// Prints the schema, for `netrole schema diff`.
    Schema,
}

fn chance(text: &str) -> Result<f64, &'static str> {
    let chance = text.parse().ok().filter(|chance| (0.0..1.0).contains(chance));
    chance.ok_or("expected a fraction from 0 to below 1, such as 0.05")
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.filter(|seconds| !seconds.is_zero()).ok_or("expected a number of seconds above zero")
}

/// A game's `main`.
pub fn run<G: Game>() -> ExitCode {
    let matches = Arguments::command().name(G::NAME).get_matches();
    let arguments = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let report = play::<G>(arguments.clone()).or_else(|error| {
        let reason = error.downcast::<window::NoDisplay>()?;
        eprintln!("{}: {reason}, so this runs headless", G::NAME);
        // The first attempt made this file, and put nothing in it.
        arguments.record.iter().try_for_each(fs::remove_file)?;
        play::<G>(Arguments { headless: true, ..arguments })
    });
    match report.and_then(|report| Ok(io::stdout().write_all(report.as_bytes())?)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{}: {error:#}", G::NAME);
            ExitCode::FAILURE
        }
    }
}

/// A client that is ready to play, on a link that is as much worse as `link` says.
pub(crate) fn dial<G: Game>(
    settings: &Settings,
    address: &str,
    trust: Trust,
    name: &str,
    link: Link,
) -> Result<Client> {
    let (address, options) = Options::split(address);
    let name = options.get("name").unwrap_or(name).to_owned();
    let (quic, address, start) = (settings.quic.clone(), address.to_owned(), Instant::now());
    let config = settings.client.clone().options(options.with("name", name));
    let mut client = Client::resumable(&G::schema(), config, move || {
        let connection = quic.connect(&address, trust.clone());
        connection
            .map(|connection| Impaired::new(connection, link.clone(), 0, move || start.elapsed()))
    })?;
    G::prepare(&mut client);
    Ok(client)
}

fn create(path: &Path) -> Result<File> {
    File::create_new(path).with_context(|| format!("cannot record to {path:?}"))
}

fn play<G: Game>(
    Arguments { command, rtt, loss, headless, seconds, bots, name, config, record }: Arguments,
) -> Result<String> {
    let settings = Settings::load(G::config(), config.as_deref())?;
    let link = Link::new().rtt(Duration::from_millis(rtt)).loss(loss);
    let headless_time = seconds.unwrap_or(HEADLESS_TIME);
    let is_offline = matches!(command, Some(Command::Replay { .. } | Command::Schema));
    ensure!(!is_offline || record.is_none(), "`--record` needs a game to record");
    let recording = record.as_deref().map(create).transpose()?;
    match command {
        Some(Command::Schema) => Ok(G::schema().export().to_string()),
        Some(Command::Replay { file }) => {
            let playback = replay::open::<G>(&file, settings.client)?;
            match headless {
                true => replay::report::<G>(playback),
                false => window::play::<G>(Source::Replay(playback.into()), seconds),
            }
        }
        Some(Command::Join { address, fingerprint }) => {
            let mut client = dial::<G>(
                &settings,
                &address,
                fingerprint.map_or(Trust::SystemRoots, Trust::Pinned),
                &name,
                link,
            )?;
            recording.map(|file| client.record(file)).transpose()?;
            match headless {
                true => Host::<G>::of_one_bot(client).play_and_check(headless_time),
                false => window::play::<G>(Source::Live(client.into()), seconds),
            }
        }
        Some(Command::Serve { address }) => {
            let bots = bots.unwrap_or(if headless { G::BOTS } else { 0 });
            let (mut host, address, fingerprint) = Host::<G>::new(&settings, &address, link, bots)?;
            host.record(recording)?;
            writeln!(
                io::stdout(),
                "join with: cargo run --release -p {} -- join {address} --fingerprint {fingerprint}",
                G::NAME
            )?;
            match headless {
                true => host.play_and_check(headless_time),
                false => host
                    .run_while(|played| seconds.is_none_or(|limit| played < limit))
                    .map(|()| String::new()),
            }
        }
        None => {
            let (mut host, address, fingerprint) =
                Host::<G>::new(&settings, "127.0.0.1:0", link, bots.unwrap_or(G::BOTS))?;
            if headless {
                host.record(recording)?;
                return host.play_and_check(headless_time);
            }
            let mut client =
                dial::<G>(&settings, &address, Trust::Pinned(fingerprint), &name, Link::new())?;
            recording.map(|file| client.record(file)).transpose()?;
            let is_over = AtomicBool::new(false);
            std::thread::scope(|scope| {
                let hosting = scope.spawn(|| host.run_while(|_| !is_over.load(Ordering::Relaxed)));
                let report = window::play::<G>(Source::Live(client.into()), seconds);
                is_over.store(true, Ordering::Relaxed);
                hosting.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).and(report)
            })
        }
    }
}
