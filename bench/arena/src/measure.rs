//! Runs a library through a scene: join, warm up, measure, come to rest, and check.

use std::alloc::System;
use std::io::{IsTerminal, Write};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

#[global_allocator]
static HEAP: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

/// The most ticks that clients get to catch up with a world that stands still.
pub(crate) const MAX_REST_TICKS: usize = 600;
/// After joining, until acknowledgements have stopped any resending.
pub(crate) const JOIN_TICKS: usize = 10;

/// A server, its clients and what they play.
pub(crate) trait Run {
    /// Counted as part of joining.
    const JOIN_TICKS: usize = JOIN_TICKS;
    /// Played before measuring starts.
    const WARM_UP_TICKS: usize = 40;

    fn clients(&self) -> usize;
    /// Prepares a tick of play. It is not timed.
    fn advance(&mut self);
    fn server_tick(&mut self);
    fn client_ticks(&mut self);
    /// For figures of the scene's own. It is not timed.
    fn after_tick(&mut self, _is_measured: bool) {}
    /// All that the server has sent.
    fn bytes_sent(&self) -> u64;
    /// Stops play, and ticks until every client is right or [`MAX_REST_TICKS`] have passed.
    fn converge(&mut self) -> Result<()>;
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

/// The names are those of the library, the scene and the network.
pub(crate) fn measure_run<R: Run>(
    [library, scene, network]: [&str; 3],
    ticks: usize,
    run: &mut R,
) -> Result<Figures> {
    let label = format!("{library}, {scene}, {network}");
    show_progress(format_args!("{label}: joining"));
    run.converge().with_context(|| format!("{label}: joining failed"))?;
    for _ in 0..R::JOIN_TICKS {
        run.server_tick();
        run.client_ticks();
        run.after_tick(false);
    }
    let join_bytes = run.bytes_sent();

    let (mut server_times, mut client_times) =
        (Vec::with_capacity(ticks), Vec::with_capacity(ticks));
    let (mut bytes_before, mut allocations) = (0, 0);
    for tick in 0..R::WARM_UP_TICKS + ticks {
        show_progress(format_args!("{label}: tick {tick} of {}", R::WARM_UP_TICKS + ticks));
        if tick == R::WARM_UP_TICKS {
            (bytes_before, allocations) = (run.bytes_sent(), 0);
            server_times.clear();
            client_times.clear();
        }
        run.advance();
        let before = HEAP.stats();
        let time = timed(|| run.server_tick());
        let made = HEAP.stats() - before;
        allocations += made.allocations + made.reallocations;
        server_times.push(time);
        client_times.push(timed(|| run.client_ticks()) / run.clients() as u32);
        run.after_tick(tick >= R::WARM_UP_TICKS);
    }
    let bytes = run.bytes_sent() - bytes_before;
    show_progress(format_args!("{label}: checking"));
    run.converge().with_context(|| format!("{label}: the run is void"))?;

    let before = HEAP.stats();
    run.drop_server();
    let change = HEAP.stats() - before;
    show_progress(format_args!(""));
    Ok(Figures {
        library: library.to_owned(),
        scene: scene.to_owned(),
        network: network.to_owned(),
        server_ms: median_ms(server_times),
        client_ms: median_ms(client_times),
        bytes: bytes as f64 / (ticks * run.clients()) as f64,
        join_bytes: join_bytes as f64 / run.clients() as f64,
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
