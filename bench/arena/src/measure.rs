//! Runs a library through a scene: join, warm up, measure, come to rest, and check.

use std::alloc::System;
use std::io::{IsTerminal, Write};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

use crate::{Body, Scene, Workload};

#[global_allocator]
static HEAP: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

const WARM_UP_TICKS: usize = 40;
/// The most ticks that clients get to catch up with a world that stands still.
const MAX_REST_TICKS: usize = 600;
/// After joining, until acknowledgements have stopped any resending.
const JOIN_TICKS: usize = 10;

/// A server and its clients in one library. It starts with the workload's actors on the server.
pub trait Contender {
    /// If so, the ticks after joining are no part of its cost.
    const SENDS_ALL_IN_EACH_TICK: bool = false;

    /// Writes the workload's last changes, reads what clients sent, and sends to them.
    fn server_tick(&mut self, workload: &Workload);
    /// Has each client read its packets and answer.
    fn client_ticks(&mut self);
    /// All that the server has sent.
    fn bytes_sent(&self) -> u64;
    /// One client's actors.
    fn held_by(&mut self, client: usize) -> Vec<Body>;
    /// Drops the server and nothing else, so that its heap can be weighed.
    fn drop_server(&mut self);
}

/// What one run measured. Times are medians of the ticks, and bytes are means.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
#[allow(missing_docs)]
pub struct Figures {
    pub library: String,
    pub scene: String,
    pub network: String,
    pub server_ms: f64,
    /// For one client.
    pub client_ms: f64,
    /// For one client and tick.
    pub bytes: f64,
    /// For one client, while nothing moves.
    pub join_bytes: f64,
    pub server_heap_mb: f64,
    /// The server's, for one tick.
    pub allocations: f64,
}

fn median_ms(mut times: Vec<Duration>) -> f64 {
    times.sort_unstable();
    times[times.len() / 2].as_secs_f64() * 1000.0
}

fn timed(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

fn show_progress(text: std::fmt::Arguments) {
    let mut stderr = std::io::stderr();
    if stderr.is_terminal() {
        // A closed stream is no reason to stop.
        let _ = write!(stderr, "\r\x1b[K{text}");
    }
}

/// Ticks without changes until every client is right.
fn converge(contender: &mut impl Contender, workload: &mut Workload) -> Result<()> {
    workload.pause();
    let (mut ticks, mut client) = (0, 0);
    while client < workload.scene.clients {
        match workload.check(client, contender.held_by(client)) {
            Ok(()) => client += 1,
            Err(difference) if ticks == MAX_REST_TICKS => return Err(difference),
            Err(_) => {
                contender.server_tick(workload);
                contender.client_ticks();
                ticks += 1;
            }
        }
    }
    Ok(())
}

/// `names` are those of the library and of the network.
///
/// # Errors
///
/// If a client does not converge, which makes the run void.
pub fn measure<C: Contender>(
    [library, network]: [&str; 2],
    scene: Scene,
    ticks: usize,
    start: impl FnOnce(&Workload) -> C,
) -> Result<Figures> {
    let label = format!("{library}, {}, {network}", scene.name);
    show_progress(format_args!("{label}: joining"));
    let mut workload = Workload::new(scene);
    let mut contender = start(&workload);
    converge(&mut contender, &mut workload).with_context(|| format!("{label}: joining failed"))?;
    for _ in 0..if C::SENDS_ALL_IN_EACH_TICK { 0 } else { JOIN_TICKS } {
        contender.server_tick(&workload);
        contender.client_ticks();
    }
    let join_bytes = contender.bytes_sent();

    let (mut server_times, mut client_times) =
        (Vec::with_capacity(ticks), Vec::with_capacity(ticks));
    let (mut bytes_before, mut allocations) = (0, 0);
    for tick in 0..WARM_UP_TICKS + ticks {
        show_progress(format_args!("{label}: tick {tick} of {}", WARM_UP_TICKS + ticks));
        if tick == WARM_UP_TICKS {
            (bytes_before, allocations) = (contender.bytes_sent(), 0);
            server_times.clear();
            client_times.clear();
        }
        workload.advance();
        let before = HEAP.stats();
        let time = timed(|| contender.server_tick(&workload));
        let made = HEAP.stats() - before;
        allocations += made.allocations + made.reallocations;
        server_times.push(time);
        client_times.push(timed(|| contender.client_ticks()) / scene.clients as u32);
    }
    let bytes = contender.bytes_sent() - bytes_before;
    show_progress(format_args!("{label}: checking"));
    converge(&mut contender, &mut workload).with_context(|| format!("{label}: the run is void"))?;

    let before = HEAP.stats();
    contender.drop_server();
    let change = HEAP.stats() - before;
    show_progress(format_args!(""));
    Ok(Figures {
        library: library.to_owned(),
        scene: scene.name.to_owned(),
        network: network.to_owned(),
        server_ms: median_ms(server_times),
        client_ms: median_ms(client_times),
        bytes: bytes as f64 / (ticks * scene.clients) as f64,
        join_bytes: join_bytes as f64 / scene.clients as f64,
        server_heap_mb: (change.bytes_deallocated as f64 - change.bytes_allocated as f64) / 1e6,
        allocations: allocations as f64 / ticks as f64,
    })
}

impl Figures {
    /// The first line of a table of them.
    pub const HEADING: &str = "library     scene          network  server ms  client ms  bytes/tick  join kB  heap MB  allocs/tick";

    /// A line of that table.
    pub fn row(&self) -> String {
        let Self {
            library,
            scene,
            network,
            server_ms,
            client_ms,
            bytes,
            server_heap_mb,
            allocations,
            ..
        } = self;
        let join_kb = self.join_bytes / 1000.0;
        format!(
            "{library:<12}{scene:<15}{network:<7}{server_ms:11.3}{client_ms:11.4}{bytes:12.1}{join_kb:9.1}{server_heap_mb:9.1}{allocations:13.0}"
        )
    }
}
