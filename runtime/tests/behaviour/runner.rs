//! A predicted pawn that several tests play with.

use netrole::prelude::*;
use netrole::sim::{Link, Sim};

use crate::common::*;

#[derive(Wire, Clone, Copy, Debug, Default, PartialEq)]
pub enum Stance {
    #[default]
    Standing,
    Sliding,
    Stunned,
}

#[derive(Actor, Default)]
pub struct Runner {
    #[replicate(location, predict, interpolate, quantize(step = 0.01))]
    pub position: [f32; 2],
    #[replicate(predict, quantize(step = 0.01))]
    pub speed: f32,
    #[replicate(state)]
    pub stance: Stance,
    #[replicate(predict, notify = on_presses, if = "net.owner")]
    pub presses: u32,
    #[replicate]
    pub steps: u32,
    /// A hash of the inputs in the order in which they ran.
    pub trail: u64,
}

#[derive(Debug, PartialEq)]
pub struct Click;

#[methods]
impl Runner {
    #[rpc(server, predicted)]
    pub fn run(
        &mut self,
        cx: &mut Cx<Self>,
        #[wire(quantize(range = -1.0..=1.0, bits = 5))] stick: f32,
    ) {
        if self.stance != Stance::Stunned {
            self.speed = self.speed * 0.5 + stick * 3.0;
            self.position[0] += self.speed * cx.dt();
        }
        self.steps += 1;
        if !cx.is_replaying() {
            self.trail = self.trail.wrapping_mul(31).wrapping_add(stick.to_bits().into());
        }
    }

    #[rpc(server, predicted, validate = is_sane)]
    pub fn press(&mut self, cx: &mut Cx<Self>, count: u32) {
        self.presses += count;
        cx.emit(Click);
        self.report(cx);
        self.shout(cx);
        self.flash(cx);
        cx.defer(cx.id(), |_, cx| note(cx, "deferred"));
    }

    #[rpc(server, predicted)]
    pub fn slide(&mut self, _cx: &mut Cx<Self>) {
        self.stance = Stance::Sliding;
    }

    #[rpc(server, predicted)]
    pub fn board(&mut self, cx: &mut Cx<Self>, lift: AnyId) {
        if let Some([x, y]) = cx.location_of::<[f32; 2]>(lift)
            && cx.set_base(Some(lift)).is_ok()
        {
            self.position = [self.position[0] - x, self.position[1] - y];
        }
    }

    #[rpc(server, reliable)]
    pub fn report(&mut self, cx: &mut Authority<Self>) {
        note(cx, format!("report after {}", self.steps));
    }

    #[rpc(multicast, reliable)]
    fn shout(&mut self, cx: &mut Cx<Self>) {
        note(cx, "shout");
    }

    #[rpc(multicast, reliable, skip_owner)]
    fn flash(&mut self, cx: &mut Cx<Self>) {
        note(cx, "flash");
    }

    #[on(enter(Stance::Sliding))]
    fn push_off(&mut self, cx: &mut Cx<Self>) {
        self.speed += 20.0;
        cx.emit(Stance::Sliding);
    }

    #[on(enter(Stance::Stunned))]
    fn reel(&mut self, cx: &mut Cx<Self>) {
        self.position[1] += 1.0;
        cx.emit(Stance::Stunned);
    }

    fn is_sane(&self, _cx: &mut Authority<Self>, count: &u32) -> bool {
        *count < 10
    }

    fn on_presses(&mut self, cx: &mut Cx<Self>, old: u32) {
        note(cx, format!("presses {old} -> {}", self.presses));
    }
}

pub struct Race {
    pub sim: Sim,
    pub ann: ClientId,
    pub bob: ClientId,
    pub runner: Id<Runner>,
}

impl Race {
    pub fn new(link: Link, seed: u64) -> Self {
        Self::with(ServerConfig::default(), link, seed)
    }

    pub fn with(config: ServerConfig, link: Link, seed: u64) -> Self {
        let (mut sim, [ann, bob]) =
            game_with(&Schema::new("test").with::<Runner>(), config, link, seed);
        let runner = spawn_for(&mut sim, ann, Runner::default());
        sim.settle().unwrap();
        Self { sim, ann, bob, runner }
    }

    pub fn act(&mut self, act: impl FnOnce(&mut Runner, &mut Cx<Runner>)) {
        self.sim.client_mut(self.ann).with(self.runner, act).unwrap();
    }

    /// Holds the stick for this many ticks.
    pub fn run(&mut self, stick: f32, ticks: u32) {
        for _ in 0..ticks {
            self.act(|runner, cx| runner.run(cx, stick));
            self.sim.run(1);
        }
    }

    pub fn predicted(&self) -> &Runner {
        copy(&self.sim, self.ann, self.runner)
    }

    pub fn truth(&self) -> &Runner {
        self.sim.server().get(self.runner).unwrap()
    }

    pub fn corrections(&self) -> u64 {
        self.sim.client(self.ann).prediction_stats().corrections
    }

    #[track_caller]
    pub fn assert_agreed(&mut self) {
        self.sim.settle().unwrap();
        let facts =
            |runner: &Runner| (runner.position, runner.speed, runner.stance, runner.presses);
        assert_eq!(facts(self.predicted()), facts(self.truth()));
        assert_eq!(
            self.sim.client(self.ann).base_of(self.runner),
            self.sim.server().base_of(self.runner)
        );
    }
}
