//! `rollback`: a predicted ball in rapier, and what a rollback of many bodies costs.

mod engine;
mod game;
mod scenes;

use std::time::Duration;

use anyhow::{Result, ensure};

use crate::latency::{Runs, Spread};
use game::ROUND_TRIP_TICKS;
use scenes::{BODIES, Cost, TOLERANCE};

const MAX_CORRECTED_SHARE: f64 = 0.01;
const MAX_DISAGREEMENT_TICKS: u32 = ROUND_TRIP_TICKS + 3;
/// More add nothing to a measure of time.
const MAX_TIMED_SEEDS: u64 = 5;

/// A line of the report, and whether it meets its target.
type Finding = (String, bool);

fn each<T>(seeds: u64, scene: fn(u64) -> Result<T>) -> Result<Vec<T>> {
    (0..seeds).map(scene).collect()
}

fn touches(seeds: u64) -> Result<Finding> {
    let delays = each(seeds, scenes::touch)?;
    let count = |wanted: fn(i64) -> bool| delays.iter().filter(|delay| wanted(**delay)).count();
    let [same, early, late] =
        [count(|delay| delay == 0), count(|delay| delay < 0), count(|delay| delay > 0)];
    Ok((
        format!(
            "touch      {same} of {seeds} balls are drawn moving in the tick of the server's touch, {early} before it and {late} after"
        ),
        late == 0,
    ))
}

fn dribbles(seeds: u64) -> Result<Finding> {
    let runs = each(seeds, scenes::dribble)?;
    let sizes: Vec<_> =
        runs.iter().flat_map(|run| &run.corrections).map(|size| f64::from(*size)).collect();
    let ticks = sizes.len() as f64;
    let share = sizes.iter().filter(|size| **size > TOLERANCE.into()).count() as f64 / ticks;
    let rollbacks = runs.iter().map(|run| run.rollbacks).sum::<u64>() as f64 / ticks;
    let touches = runs.iter().map(|run| run.touches).sum::<u32>();
    let line = format!(
        "dribble    {:.2}% of {ticks} ticks are corrected by over 5 cm, and {:.1}% have a rollback; {touches} touches",
        share * 100.0,
        rollbacks * 100.0,
    );
    Ok((line, share < MAX_CORRECTED_SHARE))
}

fn contests(seeds: u64) -> Result<Finding> {
    let runs = each(seeds, scenes::contest)?;
    let over = runs.iter().filter(|ticks| **ticks > MAX_DISAGREEMENT_TICKS).count();
    let ticks = Spread::new(runs.into_iter().map(f64::from).collect());
    let (median, worst) = (ticks.quantile(0.5), ticks.quantile(1.0));
    let line = format!(
        "contest    {worst} ticks at worst until every client is within 5 cm, and {median} in the median; \
         {over} of {seeds} take over {MAX_DISAGREEMENT_TICKS}"
    );
    Ok((line, over == 0))
}

fn costs(seeds: u64) -> Result<String> {
    let runs = each(seeds.min(MAX_TIMED_SEEDS), scenes::cost)?;
    let count = runs.iter().map(|run| run.rollbacks).sum::<u64>() as f64;
    let depth = runs.iter().map(|run| run.ticks).sum::<u64>() as f64 / count;
    let mean = |time: fn(&Cost) -> Duration| {
        runs.iter().map(time).sum::<Duration>().as_secs_f64() * 1e3 / count
    };
    let [total, stepping, copying] =
        [mean(|run| run.total), mean(|run| run.stepping), mean(|run| run.copying)];
    let own = total - stepping - copying;
    Ok(format!(
        "cost       {:.1}% is netrole's, of an update that replays {depth:.1} ticks of {BODIES} bodies: {own:.2} ms, \
         beside {stepping:.2} in rapier's steps and {copying:.2} in saving and restoring it",
        own / total * 100.0
    ))
}

pub fn run(&Runs { seeds }: &Runs) -> Result<String> {
    let findings = [touches(seeds)?, dribbles(seeds)?, contests(seeds)?];
    let marked = findings
        .iter()
        .map(|(line, is_met)| format!("{line}{}\n", if *is_met { "" } else { " (MISSED)" }));
    let report = format!("{}{}\n", marked.collect::<String>(), costs(seeds)?);
    ensure!(findings.iter().all(|(_, is_met)| *is_met), "a target was missed\n{report}");
    Ok(report)
}
