//! `prediction`: a pawn under random input at 300 ms and 5% loss.

use anyhow::{Context, Result};
use netrole::prelude::*;
use netrole::sim::{Link, Sim};
use rand_pcg::Pcg32;

use super::{Runs, Spread, ms, random_unit};

const ROUND_TRIP_TICKS: usize = 9;
/// The position's quantiser. A correction does not bring what the server has between two steps.
const STEP: f32 = 0.01;
const FREE_TICKS: usize = 1800;
const SHOVES: usize = 20;
const TICKS_PER_SHOVE: usize = 60;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(location, predict, quantize(step = 0.01))]
    position: [f32; 2],
    #[replicate(velocity, predict, quantize(step = 0.01))]
    velocity: [f32; 2],
    /// Where each move left it when it first ran on this machine.
    path: Vec<[f32; 2]>,
}

#[methods]
impl Pawn {
    #[rpc(server, predicted)]
    fn walk(
        &mut self,
        cx: &mut Cx<Self>,
        #[wire(quantize(range = -1.0..=1.0, bits = 6))] stick: [f32; 2],
    ) {
        for (axis, stick) in stick.into_iter().enumerate() {
            self.velocity[axis] += (stick * 6.0 - self.velocity[axis]) * 0.3;
            self.position[axis] += self.velocity[axis] * cx.dt();
        }
        self.path.extend((!cx.is_replaying()).then_some(self.position));
    }
}

struct Game {
    sim: Sim,
    player: ClientId,
    pawn: Id<Pawn>,
    random: Pcg32,
    stick: [f32; 2],
}

impl Game {
    fn new(seed: u64) -> Result<Self> {
        let mut sim = Sim::new(
            Server::new(&Schema::new("walk").with::<Pawn>(), ServerConfig::default()),
            seed,
        );
        let player = sim.connect(Link::new().rtt(ms(300)).loss(0.05))?;
        let pawn = sim.server_mut().spawn(Pawn::default());
        sim.server_mut().set_owner(pawn, player)?;
        sim.settle()?;
        Ok(Self { sim, player, pawn, random: Pcg32::new(seed, 0), stick: [1.0, 0.0] })
    }

    fn play(&mut self, ticks: usize) -> Result<()> {
        for _ in 0..ticks {
            self.sim
                .client_mut(self.player)
                .with(self.pawn, |pawn, cx| pawn.walk(cx, self.stick))?;
            self.sim.run(1);
            if random_unit(&mut self.random) > 0.8 {
                self.stick = [(); 2].map(|()| random_unit(&mut self.random));
            }
        }
        Ok(())
    }

    fn predicted(&self) -> Result<&Pawn> {
        self.sim.client(self.player).get(self.pawn).context("the pawn is gone")
    }

    fn truth(&mut self) -> Result<&mut Pawn> {
        self.sim.server_mut().get_mut(self.pawn).context("the pawn is gone")
    }
}

pub fn run(runs: &Runs) -> Result<String> {
    let (mut at_once, mut corrections, mut up_bytes, mut recoveries) = (0, 0, 0, Vec::new());
    for seed in 0..runs.seeds {
        let mut game = Game::new(seed)?;
        let bytes_before = game.sim.traffic(game.player).up_bytes;
        game.play(1)?;
        at_once += u64::from(game.predicted()?.position != [0.0; 2]);
        game.play(FREE_TICKS - 1)?;
        corrections += game.sim.client(game.player).prediction_stats().corrections;
        up_bytes += game.sim.traffic(game.player).up_bytes - bytes_before;
        for _ in 0..SHOVES {
            game.truth()?.velocity[1] += 10.0;
            game.play(TICKS_PER_SHOVE)?;
        }
        game.sim.settle()?;
        let truth = std::mem::take(&mut game.truth()?.path);
        let agreed: Vec<_> = truth
            .iter()
            .zip(&game.predicted()?.path)
            .map(|(truth, predicted)| {
                (0..2).all(|axis| (truth[axis] - predicted[axis]).abs() < STEP)
            })
            .collect();
        // The moves that were on their way at the next shove are wrong because of that one.
        recoveries.extend(agreed[FREE_TICKS..].chunks(TICKS_PER_SHOVE).map(|after| {
            let last_wrong = after.iter().take(TICKS_PER_SHOVE / 2).rposition(|agreed| !agreed);
            last_wrong.map_or(0.0, |tick| tick as f64 + 1.0)
        }));
    }
    let (ticks, recoveries) = (runs.seeds * FREE_TICKS as u64, Spread::new(recoveries));
    Ok(format!(
        "moved at once     {at_once} of {} first key presses\n\
         corrections       {corrections} in {ticks} unobstructed ticks\n\
         upload            {:.1} bytes a tick\n\
         after a shove     {:.0} ticks at worst until it agrees, {:.1} on average; a round trip is {ROUND_TRIP_TICKS}\n",
        runs.seeds,
        up_bytes as f64 / ticks as f64,
        recoveries.quantile(1.0),
        recoveries.mean(),
    ))
}
