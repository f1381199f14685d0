//! `clock`: the error of `server_time` in every frame of two minutes.

use std::fmt::Write;
use std::time::Duration;

use anyhow::Result;
use netrole::prelude::*;
use netrole::sim::{Link, Sim};

use super::{FRAME, Runs, Spread, ms};

const WARM_UP: Duration = Duration::from_secs(5);
const LENGTH: Duration = Duration::from_secs(120);
/// 100 parts in a million is a poor crystal.
const CLOCK_RATE: f64 = 1.0001;

pub fn run(runs: &Runs) -> Result<String> {
    let mut report = "error in ms     mean    99%  worst\n".to_owned();
    let steady = Link::new().rtt(ms(100));
    for (name, link) in [("steady", steady.clone()), ("40 ms jitter", steady.jitter(ms(40)))] {
        let mut errors = Vec::new();
        for seed in 0..runs.seeds {
            let mut sim =
                Sim::new(Server::new(&Schema::new("clock"), ServerConfig::default()), seed);
            let client = sim.connect(link.clone())?;
            sim.set_clock_rate(client, CLOCK_RATE);
            while sim.elapsed() < WARM_UP + LENGTH {
                sim.run_frame(FRAME);
                let error = sim.client(client).server_time().abs_diff(sim.server().server_time());
                errors.extend((sim.elapsed() > WARM_UP).then_some(error.as_secs_f64() * 1000.0));
            }
        }
        let errors = Spread::new(errors);
        writeln!(
            report,
            "{name:<13}{:7.2}{:7.2}{:7.2}",
            errors.mean(),
            errors.quantile(0.99),
            errors.quantile(1.0)
        )?;
    }
    Ok(report)
}
