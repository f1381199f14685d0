//! `recording`: what a server's recording costs in time and bytes, and how fast it opens and seeks.

use std::fs::File;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use netrole::prelude::*;
use netrole::replay::Replay;
use netrole_arena::{Contender, Netrole, Network, Scene, TICK, TICK_RATE, Unit, Workload};

/// For joining, before anything is measured.
const WARM_UP_TICKS: u32 = 100;
const RUNS: usize = 3;
const SEEKS: u32 = 20;

#[derive(clap::Args)]
pub struct Arguments {
    /// One of the arena's.
    #[arg(default_value = "crowd", value_parser = Scene::named)]
    scene: Scene,
    /// How many seconds of play to time, with and without recording.
    #[arg(long, value_name = "N", default_value_t = 60, value_parser = clap::value_parser!(u16).range(1..))]
    seconds: u16,
    /// The length of the recording in which to seek. It goes to a temporary file.
    #[arg(long, value_name = "N", default_value_t = 60, value_parser = clap::value_parser!(u16).range(1..))]
    minutes: u16,
}

fn timed<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    let start = Instant::now();
    (work(), start.elapsed())
}

/// Lowers each tick's time in `best` to this run's. Returns the bytes that an average client was sent.
fn run_ticks(scene: Scene, file: Option<File>, best: &mut [Duration]) -> Result<u64> {
    let mut workload = Workload::new(scene);
    let mut game = Netrole::new(&workload, Network::Perfect, ServerConfig::default());
    if let Some(file) = file {
        game.record(file)?;
    }
    let mut tick = || {
        workload.advance();
        let ((), time) = timed(|| game.server_tick(&workload));
        game.client_ticks();
        time
    };
    for _ in 0..WARM_UP_TICKS {
        tick();
    }
    for best in best {
        *best = tick().min(*best);
    }
    Ok(game.bytes_sent() / scene.clients as u64)
}

/// Every run does the same work in the same tick, so each tick's best time leaves out what other
/// programs took, while the mean keeps the rare ticks with a key frame.
fn measure_ticks(scene: Scene, ticks: u32) -> Result<String> {
    let mut times = [(); 2].map(|()| vec![Duration::MAX; ticks as usize]);
    let (mut traffic, mut length) = (0, 0);
    for _ in 0..RUNS {
        let file = tempfile::tempfile()?;
        run_ticks(scene, None, &mut times[0])?;
        traffic = run_ticks(scene, Some(file.try_clone()?), &mut times[1])?;
        length = file.metadata()?.len();
    }
    let [plain, recorded] = times.each_ref().map(|times| times.iter().sum::<Duration>() / ticks);
    let [plain_worst, worst] = times.map(|times| times.into_iter().max().unwrap_or_default());
    Ok(format!(
        "mean tick     {recorded:.1?} for {plain:.1?} without: {:.2} times\n\
         longest tick  {worst:.1?} for {plain_worst:.1?} without\n\
         file          {length} B for {traffic} B to a client: {:.2} times\n",
        recorded.div_duration_f64(plain),
        length as f64 / traffic as f64,
    ))
}

fn measure_seeks(scene: Scene, ticks: u32) -> Result<String> {
    let (mut workload, file) = (Workload::new(scene), tempfile::tempfile()?);
    let (mut server, ids) = Unit::server(&workload, ServerConfig::default());
    server.record(file.try_clone()?)?;
    for _ in 0..ticks {
        workload.advance();
        Unit::write(&mut server, &ids, &workload);
        server.update(TICK);
    }
    drop(server);
    let megabytes = file.metadata()?.len() as f64 / 1e6;

    let (replay, opening) = timed(|| Replay::open(file));
    let replay = replay?;
    let mut playback = replay.play(&Unit::schema(), ClientConfig::default(), |_| ())?;
    let mut times = Vec::new();
    for index in 0..SEEKS {
        // Back and forth over the whole.
        let goal = replay.duration().mul_f64((f64::from(index + 1) * 0.618).fract());
        times.push(timed(|| playback.seek(goal)).1);
    }
    playback.seek(playback.length());
    ensure!(playback.client().disconnect_reason().is_none(), "the replay does not play");
    // The observer sees everything.
    workload.scene.sight = None;
    workload.check(0, Unit::held_by(playback.client()))?;
    times.sort_unstable();
    Ok(format!(
        "replay        {:.0?} in {megabytes:.1} MB with {} key frames, opened in {opening:.1?}\n\
         seek          {:.1?} at the median, {:.1?} at most\n",
        replay.duration(),
        replay.key_frames().count(),
        times[times.len() / 2],
        times[times.len() - 1],
    ))
}

pub fn run(&Arguments { scene, seconds, minutes }: &Arguments) -> Result<String> {
    let ticks = measure_ticks(scene, u32::from(seconds) * TICK_RATE)?;
    Ok(ticks + &measure_seeks(scene, u32::from(minutes) * 60 * TICK_RATE)?)
}
