//! The command line.

use std::fs::{self, File};
use std::io::{self, Write};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::{CommandFactory, FromArgMatches};
use example_settings::Settings;
use netrole::sim::Link;
use netrole_quic::{Fingerprint, Identity, QuicListener, Trust};
use netrole_websocket::WebSocketListener;

use super::dial::{Destination, dial, reachable_at};
use super::saves::SaveFile;
use super::window::{self, Source};
use super::{Host, Ports, Site, metrics, replay, signals};
use crate::Game;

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
    /// A TOML file with the tables `[server]`, `[client]`, `[quic]` and `[websocket]`.
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Writes a replay to a new file: what this player is sent, or without a player, everything.
    #[arg(long, global = true, value_name = "FILE")]
    record: Option<PathBuf>,
    #[command(flatten)]
    hosting: Hosting,
}

// What only a process with a server uses.
#[derive(Clone, clap::Args)]
struct Hosting {
    /// Keeps the world in this file. The default is the game's name with `.save`, and headless, none.
    #[arg(long, global = true, value_name = "FILE")]
    save: Option<PathBuf>,
    /// The seconds between saves.
    #[arg(long, global = true, value_name = "N", value_parser = seconds, default_value = "30")]
    save_every: Duration,
    /// The seconds that `serve` gives players after Ctrl-C or SIGTERM. A second signal cuts them short.
    #[arg(long, global = true, value_name = "N", value_parser = seconds, default_value = "5")]
    notice: Duration,
    /// Serves the server's metrics to Prometheus, on an address such as 127.0.0.1:9100.
    #[arg(long, global = true, value_name = "ADDRESS")]
    metrics: Option<SocketAddr>,
}

impl Hosting {
    /// A host of the saved world, if there is one.
    fn start<G: Game>(
        &self,
        settings: &Settings,
        listener: QuicListener,
        link: Link,
        bots: u32,
        headless: bool,
    ) -> Result<Host<G>> {
        signals::catch()?;
        let default =
            (G::RESUME.is_some() && !headless).then(|| format!("{}.save", G::NAME).into());
        let config = settings.server.clone();
        let (file, mut server) = match self.save.clone().or(default) {
            Some(path) => SaveFile::open::<G>(path, self.save_every, config)
                .map(|(file, server)| (Some(file), server))?,
            None => (None, G::server(config)),
        };
        if self.metrics.is_some() {
            server.publish_metrics(G::NAME);
        }
        Host::of_server(server, file, settings, listener, link, bots)
    }
}

#[derive(Clone, clap::Subcommand)]
enum Command {
    /// Runs a server, and prints the command that joins it.
    Serve {
        /// Where to listen; `[::]:7777` takes connections from other machines.
        #[arg(default_value = "127.0.0.1:7777")]
        address: String,
        /// Also serves the game's web page on that TCP port, and WebSockets on the next.
        #[arg(long)]
        web: bool,
    },
    /// Joins a server.
    Join {
        /// The server, as host:port or host:port?name=Ann.
        address: String,
        /// The fingerprint that the server printed. Without it, the server needs a real certificate.
        #[arg(long)]
        fingerprint: Option<Fingerprint>,
        /// A ws:// or wss:// URL to fall back to if UDP is blocked.
        #[arg(long, value_name = "URL")]
        websocket: Option<String>,
        /// Plays as a client of this earlier version of the game would.
        #[arg(long, value_name = "N")]
        game_version: Option<u32>,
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
    let mut command = Arguments::command().name(G::NAME);
    for option in ["save", "save_every"] {
        command = command.mut_arg(option, |option| option.hide(G::RESUME.is_none()));
    }
    let matches = command.get_matches();
    let arguments = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let report =
        set_up::<G>(&arguments).and_then(|()| play::<G>(arguments.clone())).or_else(|error| {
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

/// What is done once in a process, also if the game starts again without a window.
fn set_up<G: Game>(Arguments { command, hosting, .. }: &Arguments) -> Result<()> {
    let has_server = matches!(command, None | Some(Command::Serve { .. }));
    ensure!(hosting.save.is_none() || G::RESUME.is_some(), "this game has no saves");
    ensure!(
        has_server || hosting.save.is_none() && hosting.metrics.is_none(),
        "`--save` and `--metrics` need a server"
    );
    if let Some(address) = hosting.metrics {
        eprintln!("metrics are at http://{}/metrics", reachable_at(metrics::serve(address)?));
    }
    Ok(())
}

/// Serves the page for a game on `quic`, and returns the listener for its WebSockets.
fn open_to_browsers<G: Game>(
    settings: &Settings,
    quic: &QuicListener,
    is_any_port: bool,
) -> Result<(Site, WebSocketListener)> {
    let (ip, port) = (quic.local_address().ip(), quic.local_address().port());
    let [page_port, websocket_port] =
        if is_any_port { [0, 0] } else { [port, port.wrapping_add(1)] };
    let websockets = settings.websocket.listen_unencrypted(SocketAddr::new(ip, websocket_port))?;
    let ports = Ports { webtransport: port, websocket: websockets.local_address().port() };
    let site =
        Site::serve::<G>(SocketAddr::new(ip, page_port), ports, quic.self_sign_for_browsers()?)?;
    Ok((site, websockets))
}

fn create(path: &Path) -> Result<File> {
    File::create_new(path).with_context(|| format!("cannot record to {path:?}"))
}

fn play<G: Game>(
    Arguments { command, rtt, loss, headless, seconds, bots, name, config, record, hosting }: Arguments,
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
        Some(Command::Join { address, fingerprint, websocket, game_version }) => {
            let own = G::schema().export().version();
            let version = game_version.unwrap_or(own);
            ensure!((1..=own).contains(&version), "`--game-version` must be from 1 to {own}");
            let schema = G::schema().version(version);
            let trust = fingerprint.map_or(Trust::SystemRoots, Trust::Pinned);
            let mut client = dial::<G>(
                &schema,
                &settings,
                &Destination { address, trust, websocket },
                &name,
                link,
            )?;
            recording.map(|file| client.record(file)).transpose()?;
            match headless {
                true => Host::<G>::of_one_bot(client).play_and_check(headless_time),
                false => window::play::<G>(Source::Live(client.into()), seconds),
            }
        }
        Some(Command::Serve { address, web }) => {
            let listener = settings.quic.listen(&address, &Identity::self_signed()?)?;
            let mut invitation = format!(
                "join with: cargo run --release -p {} -- join {} --fingerprint {}",
                G::NAME,
                reachable_at(listener.local_address()),
                listener.fingerprint()
            );
            let browsers =
                web.then(|| open_to_browsers::<G>(&settings, &listener, address.ends_with(":0")));
            let (site, websockets) = browsers.transpose()?.unzip();
            let bots = bots.unwrap_or(if headless { G::BOTS } else { 0 });
            let mut host = hosting.start::<G>(&settings, listener, link.clone(), bots, headless)?;
            if let Some((site, websockets)) = site.as_ref().zip(websockets) {
                let fallback = reachable_at(websockets.local_address());
                invitation += &format!(" --websocket ws://{fallback}\nor open: {}", site.url());
                host.listen(websockets, link);
            }
            host.record(recording)?;
            writeln!(io::stdout(), "{invitation}")?;
            let report = match headless {
                true => host.play_and_check(headless_time),
                false => host
                    .run_while(|played| seconds.is_none_or(|limit| played < limit))
                    .map(|()| String::new()),
            };
            host.stop(hosting.notice).and(report)
        }
        None => {
            let listener = settings.quic.listen("127.0.0.1:0", &Identity::self_signed()?)?;
            let destination = Destination::of(&listener);
            let mut host =
                hosting.start::<G>(&settings, listener, link, bots.unwrap_or(G::BOTS), headless)?;
            if headless {
                host.record(recording)?;
                let report = host.play_and_check(headless_time);
                return host.stop(Duration::ZERO).and(report);
            }
            let mut client = dial::<G>(&G::schema(), &settings, &destination, &name, Link::new())?;
            recording.map(|file| client.record(file)).transpose()?;
            let is_over = AtomicBool::new(false);
            std::thread::scope(|scope| {
                let hosting = scope.spawn(|| {
                    let played = host.run_while(|_| !is_over.load(Ordering::Relaxed));
                    host.stop(Duration::ZERO).and(played)
                });
                let report = window::play::<G>(Source::Live(client.into()), seconds);
                is_over.store(true, Ordering::Relaxed);
                hosting.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).and(report)
            })
        }
    }
}
