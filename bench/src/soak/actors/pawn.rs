//! Each client's own actor and what it uses: moves, states, predicted spawns, replies and shots.

use std::collections::BTreeMap;

use netrole::prelude::*;

use super::{Beats, Horse, Unit};

const FATIGUE: f32 = 0.25;

#[derive(Wire, Clone, Copy, Debug, Default, PartialEq)]
pub enum Gait {
    #[default]
    Walking,
    Running,
}

#[derive(Actor, Default)]
#[actor(always_relevant, transient)]
pub struct Pawn {
    #[replicate(location, predict, interpolate, rewind, quantize(step = 0.01))]
    pub position: [f32; 2],
    #[replicate(state, predict)]
    pub gait: Gait,
    /// Each move adds less than half a step.
    #[replicate(predict, quantize(step = 1))]
    fatigue: f32,
    moves_run: u32,
    pub last_call: u32,
    pub chatter: u32,
    last_move: u32,
}

#[derive(Actor, Default)]
#[actor(temporary, lifespan = 0.5)]
pub struct Spark;

/// What a move leaves behind. Its tag says which `spawn` of which move made it.
#[derive(Actor, Default)]
#[actor(lifespan = 0.5)]
pub struct Keg {
    #[replicate]
    tag: u32,
}

/// The tag with which each keg began on this machine.
#[derive(Default)]
pub struct KegTags(pub BTreeMap<Id<Keg>, u32>);

#[methods]
impl Keg {
    #[simulated]
    #[on(begin_play)]
    fn begin(&mut self, cx: &mut Cx<Self>) {
        let id = cx.id();
        if let Some(tags) = cx.resource_mut::<KegTags>() {
            tags.0.entry(id).or_insert(self.tag);
        }
    }
}

/// The calls of `chat` that have run, which come in floods.
pub struct Chatter(pub u64);

/// The server's own bookkeeping.
#[derive(Actor, Default)]
#[actor(remote_role = none)]
pub struct Referee;

/// A target that walks slowly and teleports often.
#[derive(Actor, Default)]
#[actor(always_relevant)]
pub struct Runner {
    #[replicate(location, interpolate, rewind, quantize(step = 0.01))]
    pub position: [f32; 2],
    #[replicate]
    pub pushes: u32,
    /// The tick in which it stops, so that a game can come to rest.
    #[persist]
    pub runs_until: u64,
}

#[methods]
impl Runner {
    #[on(tick)]
    fn run(&mut self, cx: &mut Authority<Self>) {
        if cx.tick() < self.runs_until {
            self.position[0] += cx.dt();
            if cx.tick().is_multiple_of(11) {
                self.position[1] = (self.position[1] + 40.0) % 200.0;
                cx.teleport(cx.id()).unwrap();
            }
        }
    }
}

/// It goes round in circles while the runner runs, and is left to clients' extrapolation.
#[derive(Actor, Default)]
#[actor(always_relevant)]
pub struct Drifter {
    #[replicate(location, interpolate, tolerance = 0.2, quantize(step = 0.01))]
    pub position: [f32; 2],
    #[replicate(velocity, quantize(step = 0.01))]
    velocity: [f32; 2],
}

#[methods]
impl Drifter {
    #[on(tick)]
    fn drift(&mut self, cx: &mut Authority<Self>) {
        let is_running = cx.iter::<Runner>().any(|(_, runner)| cx.tick() < runner.runs_until);
        let [x, y] = self.position;
        // Looking a step ahead keeps the circle from growing when ticks are long.
        self.velocity = if is_running { [3.0 - y, x + (3.0 - y) * cx.dt()] } else { [0.0; 2] };
        self.position = [x + self.velocity[0] * cx.dt(), y + self.velocity[1] * cx.dt()];
    }
}

/// A resource that makes a client a modified build, whose moves claim spawns that they do not make.
pub struct Cheat;

#[methods]
impl Pawn {
    /// Nobody calls it. It gives the others different numbers in different versions.
    #[rpc(server, predicted, since = 3)]
    fn leap(&mut self, _cx: &mut Cx<Self>) {
        panic!("a move was taken for another");
    }

    #[rpc(server, predicted)]
    pub fn walk(&mut self, cx: &mut Cx<Self>, serial: u32, way: [i8; 2], deck: Option<Id<Unit>>) {
        // Either end may lack the unit, and is then corrected.
        _ = cx.set_base(deck.map(Id::any));
        Beats::check_move(cx);
        if cx.authority().is_some() {
            let lost = self.moves_run as f32 * FATIGUE - self.fatigue;
            assert!(lost.abs() <= 1.0, "rounding has taken {lost} from {} moves", self.moves_run);
            self.moves_run += 1;
            let last = std::mem::replace(&mut self.last_move, serial);
            assert!(last < serial, "a move ran twice or out of order");
        }
        self.fatigue += FATIGUE;
        let speed = if self.gait == Gait::Running { 0.2 } else { 0.1 };
        self.position = [0, 1].map(|axis| self.position[axis] + f32::from(way[axis]) * speed);
        if cx.resource::<Cheat>().is_some() {
            for _ in 0..64 {
                let spark = cx.spawn(Spark);
                _ = cx.destroy(spark);
            }
        } else if way == [1, 1] {
            self.gait = if self.gait == Gait::Running { Gait::Walking } else { Gait::Running };
            cx.spawn(Spark);
        } else if way == [2, 2] {
            if let Some(mut cx) = cx.authority() {
                let (referee, _) = cx.iter::<Referee>().next().unwrap();
                cx.with(referee, |_, cx| Cx::spawn(cx, Keg { tag: 0 })).unwrap();
            }
            cx.spawn(Keg { tag: serial });
        } else if way == [-2, 2] && cx.authority().is_none() {
            let runner = cx.iter::<Runner>().map(|(id, _)| id).next();
            if let Some(runner) = runner.and_then(|id| cx.get_mut(id)) {
                runner.pushes += 1;
            }
        }
    }

    #[rpc(server, reliable)]
    pub fn count(&mut self, _cx: &mut Authority<Self>, serial: u32, _padding: Vec<u8>) -> u32 {
        let last = std::mem::replace(&mut self.last_call, serial);
        assert_eq!(last + 1, serial, "a reliable call was lost or repeated");
        serial
    }

    #[rpc(server, reliable)]
    pub fn chat(&mut self, cx: &mut Authority<Self>) {
        self.chatter += 1;
        cx.resource_mut::<Chatter>().unwrap().0 += 1;
    }

    #[rpc(server, reliable)]
    pub fn fire(&mut self, cx: &mut Authority<Self>, target: Id<Runner>, drawn: [f32; 2]) {
        let judged = cx.rewound(target).unwrap().position;
        let is_as_drawn = (0..2).all(|axis| (judged[axis] - drawn[axis]).abs() < 0.5);
        assert!(is_as_drawn, "a shot at {drawn:?} was judged at {judged:?}");
    }

    #[rpc(server, reliable)]
    pub fn lasso(
        &mut self,
        cx: &mut Authority<Self>,
        target: Id<Horse>,
        drawn: [f32; 2],
        leeway: f32,
    ) {
        let judged: [f32; 2] = cx.rewound_location(target).unwrap();
        let is_as_drawn = (0..2).all(|axis| (judged[axis] - drawn[axis]).abs() < leeway);
        assert!(is_as_drawn, "a throw at {drawn:?} was judged at {judged:?}, over {leeway} away");
    }

    /// Only an abusive client calls it, with the id of something that is no keg.
    #[rpc(server, reliable)]
    pub fn smash(&mut self, cx: &mut Authority<Self>, keg: Id<Keg>) {
        let me = cx.id();
        let outcomes = [
            cx.attach(me, keg),
            cx.set_owner(keg, me),
            cx.add_to_group(keg, 7u8),
            cx.tear_off(keg),
            cx.destroy(keg),
        ];
        let is_nothing = outcomes.iter().all(Result::is_err) && !cx.contains(keg);
        assert!(is_nothing, "an id of the wrong type named an actor");
    }

    /// Each element is one byte on the wire and 72 in memory.
    #[rpc(server, reliable)]
    pub fn hoard(
        &mut self,
        _cx: &mut Authority<Self>,
        #[wire(serde)] _heap: Vec<Option<[u64; 8]>>,
    ) {
    }
}
