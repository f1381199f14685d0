//! `rewind`: shots at the centre of a dodging target as it is drawn.

use std::fmt::Write;

use anyhow::{Context, Result};
use netrole::prelude::*;
use netrole::sim::{Link, Sim};
use rand_pcg::Pcg32;

use super::{FRAME, Runs, ms, random_unit};

/// About a player's, in metres and seconds.
const RADIUS: f32 = 0.3;
const SPEED: f32 = 7.0;
const SHOTS: u64 = 200;
const FRAMES_PER_SHOT: u32 = 11;

#[derive(Actor, Default)]
struct Target {
    #[replicate(location, interpolate, rewind, quantize(step = 0.01))]
    position: [f32; 2],
}

#[derive(Actor, Default)]
struct Gun {
    hits: u64,
    hits_without_rewind: u64,
}

#[methods]
impl Gun {
    /// The gun is far off along the y axis, so a shot is a line of constant x.
    #[rpc(server, reliable)]
    fn fire(&mut self, cx: &mut Authority<Self>, #[wire(quantize(step = 0.01))] x: f32) {
        let is_hit = |position: [f32; 2]| (position[0] - x).abs() < RADIUS;
        self.hits +=
            cx.iter_rewound::<Target>().filter(|(_, seen)| is_hit(seen.position)).count() as u64;
        self.hits_without_rewind +=
            cx.iter::<Target>().filter(|(_, now)| is_hit(now.position)).count() as u64;
    }
}

fn play(link: Link, seed: u64) -> Result<[u64; 2]> {
    let schema = Schema::new("range").with::<Target>().with::<Gun>();
    let mut sim = Sim::new(Server::new(&schema, ServerConfig::default()), seed);
    let player = sim.connect(link)?;
    let (gun, target) =
        (sim.server_mut().spawn(Gun::default()), sim.server_mut().spawn(Target::default()));
    sim.server_mut().set_owner(gun, player)?;
    sim.settle()?;
    // It strafes at full speed, and turns on the spot about every two thirds of a second.
    let (mut random, mut velocity) = (Pcg32::new(seed, 0), SPEED);
    sim.server_mut().before_tick(move |server| {
        velocity *= if random_unit(&mut random) > 0.9 { -1.0 } else { 1.0 };
        let step = velocity * server.dt();
        server.get_mut(target).into_iter().for_each(|target| target.position[0] += step);
    });
    sim.run(30);
    for _ in 0..SHOTS {
        (0..FRAMES_PER_SHOT).for_each(|_| sim.run_frame(FRAME));
        let client = sim.client_mut(player);
        let [x, _] = client.view(target).context("the target is gone")?.position;
        client.with(gun, |gun, cx| gun.fire(cx, x))?;
    }
    sim.run(150);
    sim.server().get(gun).map(|gun| [gun.hits, gun.hits_without_rewind]).context("the gun is gone")
}

pub fn run(runs: &Runs) -> Result<String> {
    let mut report =
        format!("hits of {} shots at 200 ms\n{:24}rewound  present\n", runs.seeds * SHOTS, "");
    let steady = Link::new().rtt(ms(200));
    for (name, link) in
        [("steady", steady.clone()), ("30 ms jitter, 5% loss", steady.jitter(ms(30)).loss(0.05))]
    {
        let games =
            (0..runs.seeds).map(|seed| play(link.clone(), seed)).collect::<Result<Vec<_>>>()?;
        let [with, without] = [0, 1].map(|column| {
            games.iter().map(|hits| hits[column]).sum::<u64>() as f64 * 100.0
                / (runs.seeds * SHOTS) as f64
        });
        writeln!(report, "{name:<24}{with:6.2}%{without:8.2}%")?;
    }
    Ok(report)
}
