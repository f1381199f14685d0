//! `soak`: random games that mix every feature on failing links, checked against the promises.
//!
//! A seed makes a [`script`]. The [`game`] applies each step to netrole and to a plain [`model`],
//! and checks by assertions, so that those and a panic of netrole's own fail a seed alike.
//! `docs/soak.md` lists the checks.

mod abuse;
mod actors;
mod attempt;
mod audit;
mod bounds;
mod clock;
mod convergence;
mod edits;
mod game;
mod generate;
mod glide;
mod guest;
mod host;
mod loans;
mod model;
mod player;
mod pose;
mod props;
mod recording;
mod roster;
mod saves;
mod script;
mod shrink;
mod skater;
mod stage;
mod tally;
mod terrain;
mod trade;
mod versions;
mod witness;

use std::collections::BTreeMap;
use std::fmt::Write;
use std::num::NonZero;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};

use attempt::{Failure, attempt};
use generate::generate;
use tally::Tally;

#[derive(clap::Args)]
pub struct Arguments {
    /// The first game's seed.
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = clap::value_parser!(u64).range(..1 << 62))]
    first_seed: u64,
    /// How many games to play.
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u64).range(1..1 << 62))]
    seeds: u64,
    /// Plays them in this process, and prints the outcome as JSON for the one that started it.
    #[arg(long, hide = true)]
    worker: bool,
}

#[derive(Default, serde::Serialize, serde::Deserialize)]
struct Outcome {
    tally: Tally,
    failures: Vec<(u64, Failure)>,
}

fn work(seeds: std::ops::Range<u64>) -> Outcome {
    let mut outcome = Outcome::default();
    for seed in seeds {
        let (setup, steps) = generate(seed);
        match attempt(setup, &steps) {
            Ok(tally) => outcome.tally.add(tally),
            Err(failure) => outcome.failures.push((seed, failure)),
        }
    }
    outcome
}

/// One process for each core, because the heap is counted by process.
fn share_out(first_seed: u64, seeds: u64) -> Result<Outcome> {
    let share = seeds.div_ceil(std::thread::available_parallelism().map_or(1, NonZero::get) as u64);
    let mut workers = Vec::new();
    for start in (0..seeds).step_by(share as usize) {
        let [first, count] =
            [first_seed + start, share.min(seeds - start)].map(|it| it.to_string());
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["soak", "--worker", "--first-seed", &first, "--seeds", &count]);
        workers.push((command.stdout(Stdio::piped()).spawn()?, first, count));
    }
    let outputs: Vec<_> = workers
        .into_iter()
        .map(|(child, first, count)| (child.wait_with_output(), first, count))
        .collect();
    let mut all = Outcome::default();
    for (output, first, count) in outputs {
        let output = output?;
        ensure!(
            output.status.success(),
            "one of {count} seeds from {first} ended its process: {}",
            output.status
        );
        let outcome: Outcome =
            serde_json::from_slice(&output.stdout).context("a worker's report")?;
        all.tally.add(outcome.tally);
        all.failures.extend(outcome.failures);
    }
    Ok(all)
}

/// The shortest script that was found to fail at the same place.
fn describe(seed: u64, failure: &Failure) -> Result<String> {
    let (setup, steps) = generate(seed);
    let fails = |steps: &[_]| attempt(setup, steps).is_err_and(|it| it.place == failure.place);
    let steps = shrink::shrink(steps, fails);
    let shrunk = attempt(setup, &steps).err();
    let mut text = format!("{}\n{setup:?}\n", shrunk.as_ref().unwrap_or(failure).message);
    for (serial, step) in (1..).zip(steps) {
        writeln!(text, "{serial:4} {step:?}")?;
    }
    Ok(text)
}

pub fn run(&Arguments { first_seed, seeds, worker }: &Arguments) -> Result<String> {
    attempt::catch_panics();
    if worker {
        return Ok(serde_json::to_string(&work(first_seed..first_seed + seeds))?);
    }
    let Outcome { tally, failures } = share_out(first_seed, seeds)?;
    if failures.is_empty() {
        return Ok(format!("{seeds} seeds passed: {tally}\n"));
    }
    let mut by_place = BTreeMap::<_, Vec<_>>::new();
    for (seed, failure) in &failures {
        by_place.entry(&failure.place).or_default().push((*seed, failure));
    }
    for (place, failures) in by_place {
        let seeds: Vec<_> = failures.iter().take(10).map(|(seed, _)| seed).collect();
        let (seed, failure) = failures[0];
        eprintln!("{} failed at {place}, such as {seeds:?}. Seed {seed}, shrunk:", failures.len());
        eprintln!("{}", describe(seed, failure)?);
    }
    bail!(
        "{} of {seeds} seeds failed; run one again with `--first-seed N --seeds 1`",
        failures.len()
    )
}
