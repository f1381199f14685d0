//! `io`: what it costs a server to move one small packet each way for each client and tick.

mod bare;
mod driver;

use std::fmt::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use netrole::transport::Connection;
use netrole_arena::TICK;

use crate::usage::{self, GAME_THREAD, IO_THREAD};

/// About the size of those in `load`.
const PACKET: [u8; 24] = [7; 24];
/// Real clients do not send in step, so these take turns in this many groups.
const GROUPS: u32 = 16;
const WARM_UP: Duration = Duration::from_secs(1);
const TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Contender {
    BareSocket,
    BareQuinn,
    Quic,
    WebSocket,
}

#[derive(clap::Args)]
pub struct Arguments {
    /// Which to measure. By default, all.
    contenders: Vec<Contender>,
    /// How many clients. Each needs a socket, or two, so `ulimit -n` must be higher.
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = clap::value_parser!(u16).range(1..))]
    clients: u16,
    /// How long each run lasts.
    #[arg(long, value_name = "N", default_value = "4", value_parser = crate::arguments::seconds)]
    seconds: Duration,
    /// How many runs each has. They take turns, and the median is printed.
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u8).range(1..))]
    runs: u8,
    /// The `io_threads` of the QUIC and WebSocket listeners.
    #[arg(long, value_name = "N", default_value_t = 1)]
    io_threads: u8,
}

/// What a server's thread shares with the measurement.
#[derive(Default)]
struct Tally {
    received: AtomicU64,
    is_over: AtomicBool,
}

impl Tally {
    fn count(&self) {
        self.received.fetch_add(1, Ordering::Relaxed);
    }

    fn goes_on(&self) -> bool {
        !self.is_over.load(Ordering::Relaxed)
    }
}

type Dial = Box<dyn Fn() -> Result<Box<dyn Connection>>>;

/// A server that sends every client a packet in each tick, until it is dropped.
struct Host {
    dial: Dial,
    tally: Arc<Tally>,
    thread: Option<JoinHandle<()>>,
}

impl Host {
    fn start(
        name: &str,
        dial: Dial,
        serve: impl FnOnce(Arc<Tally>) + Send + 'static,
    ) -> Result<Self> {
        let tally = Arc::new(Tally::default());
        let shared = Arc::clone(&tally);
        let thread = thread::Builder::new().name(name.to_owned()).spawn(|| serve(shared))?;
        Ok(Self { dial, tally, thread: Some(thread) })
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.tally.is_over.store(true, Ordering::Relaxed);
        _ = self.thread.take().map(JoinHandle::join);
    }
}

/// Has each client send once a tick, and returns how many packets they got.
fn play(clients: &mut [Box<dyn Connection>], ticks: u32) -> Result<u64> {
    let (start, mut received) = (Instant::now(), 0);
    for turn in 0..ticks * GROUPS {
        thread::sleep((TICK * turn / GROUPS).saturating_sub(start.elapsed()));
        for client in clients.iter_mut().skip((turn % GROUPS) as usize).step_by(GROUPS as usize) {
            while client.receive()?.is_some() {
                received += 1;
            }
            client.send(&PACKET);
            client.flush();
        }
    }
    Ok(received)
}

/// Microseconds on the IO thread and on the game's, and packets that arrived down and up: all for
/// one client and tick.
fn measure(contender: Contender, arguments: &Arguments) -> Result<[f64; 4]> {
    let host = match contender {
        Contender::BareSocket => bare::socket(),
        Contender::BareQuinn => bare::quinn(),
        Contender::Quic => driver::quic(arguments.io_threads),
        Contender::WebSocket => driver::websocket(arguments.io_threads),
    }?;
    let (start, mut clients) = (Instant::now(), Vec::<Box<dyn Connection>>::new());
    let count = usize::from(arguments.clients);
    while clients.len() < count || clients.iter().any(|client| client.dialling_for().is_some()) {
        ensure!(start.elapsed() < TIMEOUT, "not every client has connected");
        for _ in 0..(count - clients.len()).min(40) {
            clients.push((host.dial)()?);
        }
        play(&mut clients, 1)?;
    }
    let ticks_in = |time: Duration| time.div_duration_f64(TICK).ceil() as u32;
    play(&mut clients, ticks_in(WARM_UP))?;

    let read = || {
        let [io, game] = [IO_THREAD, GAME_THREAD].map(usage::processor_time);
        let times = io.zip(game).context("only Linux reports the time of a thread")?;
        anyhow::Ok((times, host.tally.received.load(Ordering::Relaxed)))
    };
    let ((io_before, game_before), up_before) = read()?;
    let start = Instant::now();
    let down = play(&mut clients, ticks_in(arguments.seconds))?;
    let ((io, game), up) = read()?;
    let client_ticks = start.elapsed().div_duration_f64(TICK) * count as f64;
    let micros = |time: Duration| time.as_secs_f64() * 1e6;
    let totals =
        [micros(io - io_before), micros(game - game_before), down as f64, (up - up_before) as f64];
    Ok(totals.map(|total| total / client_ticks))
}

pub fn run(arguments: &Arguments) -> Result<String> {
    let contenders = match &arguments.contenders[..] {
        [] => clap::ValueEnum::value_variants(),
        named => named,
    };
    let mut results = vec![Vec::new(); contenders.len()];
    for _ in 0..arguments.runs {
        for (contender, results) in contenders.iter().zip(&mut results) {
            results.push(measure(*contender, arguments).with_context(|| format!("{contender:?}"))?);
        }
    }
    let mut report = "per client and tick  IO thread, us  (least to most)  game thread, us  packets down    up\n".to_owned();
    for (contender, mut results) in contenders.iter().zip(results) {
        results.sort_by(|a, b| a[0].total_cmp(&b[0]));
        let [io, game, down, up] = results[results.len() / 2];
        let range = format!("({:.1} to {:.1})", results[0][0], results[results.len() - 1][0]);
        writeln!(
            report,
            "{:<19}{io:15.1}{range:>17}{game:17.1}{down:14.2}{up:6.2}",
            format!("{contender:?}")
        )?;
    }
    Ok(report)
}
