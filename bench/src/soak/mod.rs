//! `soak`: random games that use every feature on failing links, checked against the promises.
//!
//! The checks are assertions, so that they and a panic of netrole's own fail a seed alike.

mod faults;
mod moves;
mod player;
mod rules;
mod run;
mod unit;

use std::io::IsTerminal;
use std::num::NonZero;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Result, ensure};

#[derive(clap::Args)]
pub struct Arguments {
    /// The first game's seed.
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = clap::value_parser!(u64).range(..1 << 62))]
    first_seed: u64,
    /// How many games to play.
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u64).range(1..1 << 62))]
    seeds: u64,
}

/// What happened, to show that the games were eventful.
#[derive(Debug, Default)]
struct Tally {
    ticks: u64,
    joins: u64,
    leaves: u64,
    resumes: u64,
    calls: u64,
    moves: u64,
    files: u64,
}

pub fn run(&Arguments { first_seed, seeds }: &Arguments) -> Result<String> {
    let (next, outcome) = (AtomicU64::new(0), Mutex::new((Tally::default(), Vec::new())));
    let work = || {
        while let Some(index) =
            Some(next.fetch_add(1, Ordering::Relaxed)).filter(|index| *index < seeds)
        {
            let (seed, mut tally) = (first_seed + index, Tally::default());
            let played = std::panic::catch_unwind(|| run::play(seed));
            let (all, failed) = &mut *outcome.lock().expect("no game runs while it is held");
            match played {
                Ok(played) => tally = played,
                Err(_) => {
                    eprintln!("seed {seed} failed\n");
                    failed.push(seed);
                }
            }
            let Tally { ticks, joins, leaves, resumes, calls, moves, files } = all;
            for (sum, more) in [
                (ticks, tally.ticks),
                (joins, tally.joins),
                (leaves, tally.leaves),
                (resumes, tally.resumes),
                (calls, tally.calls),
                (moves, tally.moves),
                (files, tally.files),
            ] {
                *sum += more;
            }
            if std::io::stderr().is_terminal() {
                eprint!("{index} of {seeds}\r");
            }
        }
    };
    std::thread::scope(|scope| {
        (0..std::thread::available_parallelism().map_or(1, NonZero::get))
            .for_each(|_| _ = scope.spawn(work));
    });
    let (Tally { ticks, joins, leaves, resumes, calls, moves, files }, mut failed) =
        outcome.into_inner().expect("no game runs while it is held");
    failed.sort_unstable();
    ensure!(
        failed.is_empty(),
        "these seeds failed: {failed:?}; run one again with `--first-seed N --seeds 1`"
    );
    Ok(format!(
        "{seeds} seeds passed: {ticks} ticks, {joins} joins, {leaves} leaves, {resumes} resumes, {calls} calls, {moves} moves, {files} files\n"
    ))
}
