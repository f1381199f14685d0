//! `smoothing`: recorded motion, sent at half its rate, as a client draws it.
//!
//! The baseline's positions ride in the same packets as netrole's updates, as unreliable calls, so
//! both lose and wait for the same. Each is compared with the recording at the time that it shows.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use netrole::Interpolate;
use netrole::prelude::*;
use netrole::sim::{Link, Sim};

use super::baseline::Buffer;
use super::{FRAME, Spread, ms};
use crate::motion::{Frame, Motion};

const ROUND_TRIP: Duration = ms(100);
const LOSS: f64 = 0.05;
const BASELINE_DELAY: Duration = ms(100);
/// In metres a second. Faster than any ball, and so a teleport.
const MAX_SPEED: f32 = 60.0;
/// A frame is judged if the entity exists and does not teleport for this many seconds around it.
const MARGIN: f64 = 0.3;
/// A view that stands still is frozen if the recording moves faster than this.
const MIN_SPEED: f32 = 0.5;

#[derive(clap::Args)]
pub struct Arguments {
    /// CSV with the columns tick, id, x, y and z in metres; it may be gzipped.
    file: PathBuf,
    /// The file's ticks a second.
    #[arg(long, value_name = "N", default_value_t = 30, value_parser = clap::value_parser!(u32).range(2..=1000))]
    hz: u32,
    /// How often to play it, each time with a seed of its own.
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u64).range(1..))]
    seeds: u64,
}

#[derive(Actor, Default)]
struct Entity {
    #[replicate]
    number: u64,
    #[replicate(location, interpolate, quantize(step = 0.01))]
    position: [f32; 3],
}

#[methods]
impl Entity {
    #[rpc(multicast, unreliable)]
    fn feed_baseline(
        &mut self,
        cx: &mut Cx<Self>,
        tick: u64,
        #[wire(quantize(step = 0.01))] position: [f32; 3],
    ) {
        cx.resource_mut::<Buffer>()
            .into_iter()
            .for_each(|buffer| buffer.insert(self.number, tick, position));
    }
}

fn distance(a: [f32; 3], b: [f32; 3]) -> f32 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum::<f32>().sqrt()
}

struct Recording<'a> {
    frames: Vec<&'a Frame>,
    hz: u32,
}

impl Recording<'_> {
    /// Where an entity is at a fraction of a row, and its speed; `None` near a teleport or an end.
    fn at(&self, entity: u64, row: f64) -> Option<([f32; 3], f32)> {
        let margin = (MARGIN * f64::from(self.hz)).ceil() as usize;
        let rows = self.frames.get((row as usize).checked_sub(margin)?..=row as usize + margin)?;
        let places = rows.iter().map(|frame| Some(frame.get(&entity)?.map(|axis| axis as f32)));
        let places: Vec<_> = places.collect::<Option<_>>()?;
        let speed = |pair: &[[f32; 3]]| distance(pair[0], pair[1]) * self.hz as f32;
        let position = places[margin].interpolate(&places[margin + 1], row.fract() as f32);
        places
            .windows(2)
            .all(|pair| speed(pair) < MAX_SPEED)
            .then(|| (position, speed(&places[margin..])))
    }
}

/// How one way of smoothing did.
#[derive(Default)]
struct Score {
    errors: Vec<f64>,
    frozen: u64,
    total_delay: f64,
    last_shown: BTreeMap<u64, [f32; 3]>,
}

impl Score {
    fn judge(&mut self, entity: u64, shown: [f32; 3], truth: Option<([f32; 3], f32)>, delay: f64) {
        let last = self.last_shown.insert(entity, shown);
        if let Some((position, speed)) = truth {
            self.errors.push(distance(shown, position).into());
            self.frozen += u64::from(last == Some(shown) && speed > MIN_SPEED);
            self.total_delay += delay;
        }
    }

    fn row(self, name: &str) -> String {
        let frames = self.errors.len() as f64;
        let (frozen, delay, errors) = (
            self.frozen as f64 * 100.0 / frames,
            self.total_delay * 1000.0 / frames,
            Spread::new(self.errors),
        );
        format!(
            "  {name:<10}{:9.2}{:9.2}{frozen:9.3}%{delay:10.0}\n",
            errors.mean() * 100.0,
            errors.quantile(0.99) * 100.0
        )
    }
}

/// Writes each row in its tick, and feeds the baseline in the ticks that are sent.
fn perform(server: &mut Server, recording: &Recording, send_rate: u32) {
    let (frames, hz): (Vec<Frame>, _) =
        (recording.frames.iter().copied().cloned().collect(), recording.hz);
    let (mut frames, mut ids) = (frames.into_iter(), BTreeMap::new());
    server.before_tick(move |server| {
        let (tick, frame) = (server.tick(), frames.next().unwrap_or_default());
        let round = |tick: u64| tick * u64::from(send_rate) / u64::from(hz);
        ids.retain(|number, id| frame.contains_key(number) || server.destroy(*id).is_err());
        for (number, position) in frame {
            let id = *ids
                .entry(number)
                .or_insert_with(|| server.spawn(Entity { number, ..Entity::default() }));
            let moved = server.with(id, |entity, cx| {
                entity.position = position.map(|axis| axis as f32);
                if round(tick) > round(tick - 1) {
                    entity.feed_baseline(cx, tick, entity.position);
                }
            });
            moved.expect("it was spawned and not destroyed");
        }
    });
}

/// Adds one playing to netrole's score and to the baseline's.
fn play(
    recording: &Recording,
    config: ClientConfig,
    jitter: Duration,
    seed: u64,
    [ours, theirs]: &mut [Score; 2],
) -> Result<()> {
    let (hz, send_rate) = (f64::from(recording.hz), recording.hz.div_ceil(2));
    let server =
        ServerConfig::default().tick_rate(recording.hz).send_rate(send_rate).bandwidth(u32::MAX);
    let mut sim = Sim::new(Server::new(&Schema::new("smoothing").with::<Entity>(), server), seed);
    let player = sim.connect_with(Link::new().rtt(ROUND_TRIP).jitter(jitter).loss(LOSS), config)?;
    sim.client_mut(player).insert_resource(Buffer::default());
    sim.run(3 * recording.hz);
    let first_tick = sim.server().tick() + 1;
    perform(sim.server_mut(), recording, send_rate);
    while sim.server().tick() < first_tick + recording.frames.len() as u64 {
        sim.run_frame(FRAME);
        let (client, now) = (sim.client(player), sim.server().server_time().as_secs_f64());
        // The baseline is given a perfect clock, and the link's true mean delay.
        let plain_time = now - ((ROUND_TRIP + jitter) / 2 + BASELINE_DELAY).as_secs_f64();
        for (id, Entity { number, .. }) in client.iter() {
            let plain =
                client.resource::<Buffer>().and_then(|buffer| buffer.at(*number, plain_time * hz));
            let Some((view, plain)) = client.view(id).zip(plain) else { continue };
            for (score, shown, time) in [
                (&mut *ours, view.position, client.view_time().as_secs_f64()),
                (&mut *theirs, plain, plain_time),
            ] {
                score.judge(
                    *number,
                    shown,
                    recording.at(*number, time * hz - first_tick as f64),
                    now - time,
                );
            }
        }
    }
    Ok(())
}

pub fn run(arguments: &Arguments) -> Result<String> {
    let motion = Motion::load(&arguments.file)?;
    let recording = Recording { frames: motion.frames().collect(), hz: arguments.hz };
    let mut report = format!("{:12}  mean cm   99% cm    frozen  delay ms\n", "");
    for jitter in [ms(30), ms(100)] {
        let [mut fixed, mut adaptive] = <[[Score; 2]; 2]>::default();
        for seed in 0..arguments.seeds {
            play(&recording, ClientConfig::default(), jitter, seed, &mut fixed)?;
            play(
                &recording,
                ClientConfig::default().adaptive_view_delay(),
                jitter,
                seed,
                &mut adaptive,
            )?;
        }
        let ([fixed, baseline], [adaptive, _]) = (fixed, adaptive);
        ensure!(
            !fixed.errors.is_empty(),
            "no entity of {:?} stays long enough to be judged",
            arguments.file
        );
        write!(
            report,
            "{jitter:?} of jitter\n{}{}{}",
            baseline.row("baseline"),
            fixed.row("fixed"),
            adaptive.row("adaptive")
        )?;
    }
    Ok(report)
}
