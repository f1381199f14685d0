//! `load`: many real QUIC clients on loopback, in one process with their server.

mod game;

use std::collections::VecDeque;
use std::fmt::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use netrole::Options;
use netrole::prelude::*;
use netrole_arena::TICK;
use netrole_quic::{Fingerprint, Identity, QuicConfig, Trust};

use crate::relay::{Relay, Way};
use crate::usage::{self, GAME_THREAD, IO_THREAD};
use game::Pawn;

/// For joining, and for agreeing with the server at the end.
const TIMEOUT: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct Arguments {
    /// How many clients. Each needs a socket, so `ulimit -n` must be higher.
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u16).range(1..))]
    clients: u16,
    /// How long they play.
    #[arg(long, value_name = "N", default_value = "10", value_parser = crate::arguments::seconds)]
    seconds: Duration,
    /// How many clients leave, and are replaced, each second.
    #[arg(long, value_name = "N", default_value_t = 0)]
    churn: u16,
    /// How many clients dial in one frame, at the start.
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u16).range(1..))]
    burst: u16,
    /// The listener's `io_threads`.
    #[arg(long, value_name = "N", default_value_t = 1)]
    io_threads: u8,
}

struct Bot {
    client: Client,
    pawn: Option<Id<Pawn>>,
    steps: u32,
}

struct Crowd<'a> {
    server: &'a Mutex<Server>,
    address: String,
    fingerprint: Fingerprint,
    /// The first goes through the relay, and stays.
    bots: VecDeque<Bot>,
    last_frame: Instant,
}

fn lock(server: &Mutex<Server>) -> MutexGuard<'_, Server> {
    server.lock().expect("a panic of the server's ends the run")
}

fn wait_for_frame(last: &mut Instant) -> Duration {
    thread::sleep(TICK.saturating_sub(last.elapsed()));
    let now = Instant::now();
    now - std::mem::replace(last, now)
}

impl Crowd<'_> {
    fn dial(&mut self, address: &str) -> Result<()> {
        let connection = netrole_quic::connect(address, Trust::Pinned(self.fingerprint))?;
        let client = Client::new(&game::schema(), ClientConfig::default(), connection);
        self.bots.push_back(Bot { client, pawn: None, steps: 0 });
        Ok(())
    }

    fn frame(&mut self, is_playing: bool) -> Result<()> {
        let dt = wait_for_frame(&mut self.last_frame);
        for bot in &mut self.bots {
            bot.pawn = bot.pawn.or_else(|| game::own_pawn(&bot.client));
            if let Some(pawn) = bot.pawn.filter(|_| is_playing) {
                bot.steps += u32::from(game::play(&mut bot.client, pawn));
            }
            bot.client.update(dt);
            if let Some(reason) = bot.client.disconnect_reason() {
                bail!("a client was disconnected: {reason}");
            }
        }
        Ok(())
    }

    fn join(&mut self, count: usize, burst: u16) -> Result<Duration> {
        let start = Instant::now();
        while self.bots.len() < count || self.bots.iter().any(|bot| bot.pawn.is_none()) {
            ensure!(start.elapsed() < TIMEOUT, "not every client has joined");
            for _ in 0..usize::from(burst).min(count - self.bots.len()) {
                self.dial(&self.address.clone())?;
            }
            self.frame(false)?;
        }
        Ok(start.elapsed())
    }

    /// Returns the process's memory at ten even moments.
    fn play(&mut self, time: Duration, churn: u16) -> Result<Vec<Option<f64>>> {
        let (start, mut replaced, mut memory) = (Instant::now(), 0.0, Vec::new());
        while memory.len() < 10 {
            while replaced < start.elapsed().as_secs_f64() * f64::from(churn)
                && self.bots.remove(1).is_some()
            {
                self.dial(&self.address.clone())?;
                replaced += 1.0;
            }
            self.frame(true)?;
            if start.elapsed() >= time / 10 * (memory.len() as u32 + 1) {
                memory.push(usage::resident_megabytes());
                eprint!("{}", if memory.len() < 10 { "." } else { ".\n" });
            }
        }
        Ok(memory)
    }

    fn converge(&mut self) -> Result<()> {
        let start = Instant::now();
        loop {
            self.frame(false)?;
            let server = lock(self.server);
            let is_right = |bot: &Bot| {
                bot.pawn.is_some_and(|pawn| {
                    server.get(pawn).is_some_and(|truth| truth.steps == bot.steps)
                        && game::agrees(&bot.client, pawn, &server)
                })
            };
            if server.clients().count() == self.bots.len() && self.bots.iter().all(is_right) {
                return Ok(());
            }
            ensure!(start.elapsed() < TIMEOUT, "not every client agrees with the server");
        }
    }

    fn measure(&mut self, arguments: &Arguments, relay: &Relay) -> Result<String> {
        self.dial(&relay.address.to_string())?;
        let count = usize::from(arguments.clients);
        let mut report = format!(
            "joined        {count} clients in {:.1?}\n",
            self.join(count, arguments.burst)?
        );
        let counts = |crowd: &Self| {
            let (down, up, own) = (*relay.down(), *relay.up(), crowd.bots[0].client.stats());
            let counts = [
                down.bytes,
                down.packets,
                own.bytes_received,
                up.bytes,
                up.packets,
                own.bytes_sent,
            ];
            (lock(crowd.server).tick(), counts, [GAME_THREAD, IO_THREAD].map(usage::processor_time))
        };
        let before = counts(self);
        let memory = self.play(arguments.seconds, arguments.churn)?;
        let after = counts(self);
        let losses = self.bots.iter().filter_map(|bot| {
            Some((lock(self.server).stats(bot.client.id()?)?.link.loss, bot.client.stats().loss))
        });
        let (down_loss, up_loss) =
            losses.fold((0.0, 0.0), |sum, (down, up)| (sum.0 + down, sum.1 + up));
        self.converge()?;

        let ticks = (after.0 - before.0).max(1) as f64;
        let [down, down_packets, own_down, up, up_packets, own_up] =
            std::array::from_fn(|index| (after.1[index] - before.1[index]) as f64 / ticks);
        for (index, name) in ["game thread", "IO thread"].into_iter().enumerate() {
            if let Some((after, before)) = after.2[index].zip(before.2[index]) {
                let micros = (after - before).as_secs_f64() * 1e6 / ticks / count as f64;
                writeln!(report, "{name:<14}{micros:.1} us of the server's per client and tick")?;
            }
        }
        let percent = 100.0 / count as f32;
        writeln!(
            report,
            "down          {down:.0} B a tick on the wire in {down_packets:.2} packets, {own_down:.0} B of it netrole's, {:.1}% lost",
            down_loss * percent
        )?;
        writeln!(
            report,
            "up            {up:.0} B a tick on the wire in {up_packets:.2} packets, {own_up:.0} B of it netrole's, {:.1}% lost",
            up_loss * percent
        )?;
        if let Some(memory) = memory.into_iter().collect::<Option<Vec<_>>>() {
            writeln!(report, "resident MB   {memory:.0?}")?;
        }
        writeln!(report, "all {count} clients agree with the server")?;
        Ok(report)
    }
}

pub fn run(arguments: &Arguments) -> Result<String> {
    let listener = QuicConfig::default()
        .io_threads(arguments.io_threads)
        .listen("127.0.0.1:0", &Identity::self_signed()?)?;
    let (address, fingerprint) = (listener.local_address(), listener.fingerprint());
    let relay = Relay::new(address, Way::default())?;
    let mut server = Server::new(
        &game::schema(),
        ServerConfig::default().max_clients(usize::MAX).max_connections_per_address(usize::MAX),
    );
    let width = f32::from(arguments.clients).sqrt().ceil() as u32;
    server.set_game_mode(game::Field { width, joined: 0 }, &Options::new());
    server.listen(listener);
    let (server, is_over) = (Mutex::new(server), AtomicBool::new(false));
    thread::scope(|scope| {
        thread::Builder::new().name(GAME_THREAD.to_owned()).spawn_scoped(scope, || {
            let mut last = Instant::now();
            while !is_over.load(Ordering::Relaxed) {
                let dt = wait_for_frame(&mut last);
                lock(&server).update(dt);
            }
        })?;
        let mut crowd = Crowd {
            server: &server,
            address: address.to_string(),
            fingerprint,
            bots: VecDeque::new(),
            last_frame: Instant::now(),
        };
        let report = crowd.measure(arguments, &relay);
        is_over.store(true, Ordering::Relaxed);
        report
    })
}
