//! What happens in the kept replays: stages of equal length, each of which ends at rest.

use std::io::Write;
use std::time::Duration;

use glam::{Vec2, vec2};
use netrole::prelude::*;
use netrole::sim::{Link, Sim};

use crate::game::*;
use crate::values::{Exact, LAST_STEP, Quantised};

pub const STAGE_LENGTH: Duration = Duration::from_secs(5);
const TICK_RATE: u32 = 30;

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Stage {
    Arrival,
    Values,
    Moves,
    Calls,
    Attachment,
    Distance,
    Return,
    Endings,
    Travel,
}

pub const STAGES: [Stage; 9] = {
    use Stage::*;
    [Arrival, Values, Moves, Calls, Attachment, Distance, Return, Endings, Travel]
};

pub fn load_level(client: &mut Client) {
    if let Some(level) = client.take_level_change() {
        for gate in gates(&level) {
            client.place(gate.number, gate).unwrap();
        }
    }
}

/// Ann is the client that records. Bob is another, whose sailor she only watches.
pub struct Script {
    pub sim: Sim,
    ann: ClientId,
    bob: ClientId,
    anns: Id<Sailor>,
    bobs: Id<Sailor>,
    gates: Vec<Id<Gate>>,
}

impl Script {
    pub fn new<W: Write + Send + Sync + 'static>(of_ann: W, of_server: W) -> Self {
        let config = ServerConfig::default()
            .tick_rate(TICK_RATE)
            .send_rate(15)
            .relevancy_timeout(Duration::from_millis(200));
        let mut sim = Sim::new(Server::new(&schema(), config), 1);
        sim.server_mut().insert_resource(Log::default());
        sim.server_mut().record(of_server).unwrap();
        let link = Link::new()
            .rtt(Duration::from_millis(100))
            .jitter(Duration::from_millis(50))
            .loss(0.15)
            .duplicate(0.05)
            .reorder(0.05, Duration::from_millis(150));
        let ann = sim.dial_resumable(link, ClientConfig::default());
        let bob = sim.dial(Link::new(), ClientConfig::default());
        sim.client_mut(ann).record(of_ann).unwrap();
        for client in [ann, bob] {
            sim.client_mut(client).insert_resource(Log::default());
        }
        let [anns, bobs] = [("Ann", ann, 1), ("Bob", bob, 2)].map(|(name, client, orders)| {
            let (name, client) = (name.to_owned(), Some(client));
            let sailor =
                Sailor { name, client, orders, shells: 9, password: 42, ..Sailor::default() };
            sim.server_mut().spawn(sailor)
        });
        let mut script = Self { sim, ann, bob, anns, bobs, gates: Vec::new() };
        script.change_level("harbour");
        script
    }

    pub fn play(&mut self, stage: Stage) {
        let end = self.sim.server().tick() + STAGE_LENGTH.as_secs() * u64::from(TICK_RATE);
        match stage {
            Stage::Arrival => self.arrive(),
            Stage::Values => self.change_values(),
            Stage::Moves => self.make_moves(),
            Stage::Calls => self.make_calls(),
            Stage::Attachment => self.attach(),
            Stage::Distance => self.go_away(),
            Stage::Return => self.come_back(),
            Stage::Endings => self.end_actors(),
            Stage::Travel => self.travel(),
        }
        self.run(end - self.sim.server().tick());
    }

    fn run(&mut self, ticks: u64) {
        for _ in 0..ticks {
            self.sim.run(1);
            load_level(self.sim.client_mut(self.ann));
            load_level(self.sim.client_mut(self.bob));
        }
    }

    fn server(&mut self) -> &mut Server {
        self.sim.server_mut()
    }

    fn edit<A: Actor>(&mut self, id: Id<A>) -> &mut A {
        self.server().get_mut(id).unwrap()
    }

    fn only<A: Actor>(&self) -> Id<A> {
        self.sim.server().iter::<A>().next().unwrap().0
    }

    fn boat(&self, name: &str) -> Id<Boat> {
        self.sim.server().iter::<Boat>().find(|(_, boat)| boat.name == name).unwrap().0
    }

    fn as_ann<R>(&mut self, action: impl FnOnce(&mut Sailor, &mut Cx<Sailor>) -> R) -> R {
        self.sim.client_mut(self.ann).with(self.anns, action).unwrap()
    }

    fn change_level(&mut self, level: &str) {
        let server = self.sim.server_mut();
        server.change_level(level);
        self.gates = gates(level).map(|gate| server.place(gate.number, gate).unwrap()).collect();
    }

    fn arrive(&mut self) {
        while self.sim.server().clients().count() < 2 {
            self.run(1);
        }
        let server = self.sim.server_mut();
        for (client, sailor) in [(self.ann, self.anns), (self.bob, self.bobs)] {
            server.set_owner(sailor, client).unwrap();
            server.set_viewer(client, sailor).unwrap();
        }
        for (sailor, coins) in [(self.anns, 10), (self.bobs, 20)] {
            let purse = server.spawn(Purse(coins));
            server.set_owner(purse, sailor).unwrap();
        }
        for (name, x) in [("ferry", 10.0), ("dinghy", 20.0), ("wreck", 30.0), ("tug", 40.0)] {
            let hull = Hull { position: vec2(x, 0.0), damage: 0 };
            server.spawn(Boat { name: name.to_owned(), hull });
        }
        server.spawn(Exact::at(0));
        server.spawn(Quantised::at(0));
        server.spawn(Chart { edition: 1, depths: pattern(4000) });
        let [a, b, c, d, e, f] = ["a", "b", "c", "d", "e", "f"].map(|letter| letter.repeat(250));
        server.spawn(Manifest(a, b, c, d, e, f));
        self.edit(self.bobs).hand = vec![3, 4];
    }

    fn change_values(&mut self) {
        for step in 1..=LAST_STEP {
            *self.edit(self.only()) = Exact::at(step);
            *self.edit(self.only()) = Quantised::at(step);
            self.run(1);
        }
        let chart = self.edit(self.only::<Chart>());
        chart.edition = 2;
        chart.depths[1234] = 255;
        self.edit(self.bobs).shows_hand = true;
    }

    fn make_moves(&mut self) {
        for tick in 0..40 {
            if tick < 20 {
                self.as_ann(|sailor, cx| sailor.walk(cx, Vec2::X));
            }
            match tick {
                2 | 12 => self.as_ann(|sailor, cx| sailor.fire(cx)),
                4 | 39 => self.as_ann(|sailor, cx| sailor.lay(cx, tick)),
                8 => self.edit(self.anns).position.y = 3.0,
                36 => self.edit(self.anns).is_jammed = true,
                _ => {}
            }
            self.run(1);
        }
        self.as_ann(|sailor, _| sailor.cursor = [1, 2]);
        self.sim.client_mut(self.bob).get_mut(self.bobs).unwrap().cursor = [5, 6];
        self.run(40);
        // The server refuses this, and sends back the value before it.
        self.as_ann(|sailor, _| sailor.cursor = [9, 9]);
    }

    fn make_calls(&mut self) {
        let (anns, bobs) = (self.anns, self.bobs);
        let mut answered = self.as_ann(|sailor, cx| sailor.ask(cx, "Where to?".to_owned()));
        let mut refused = self.as_ann(|sailor, cx| sailor.ask(cx, "Now!".to_owned()));
        let mut doubled = self.server().with(anns, |sailor, cx| sailor.double(cx, 21)).unwrap();
        let words = ("ahoy".to_owned(), -3);
        self.server().with(bobs, |sailor, cx| sailor.hail(cx, anns, 1.5, words)).unwrap();
        for id in [anns, bobs] {
            self.server().with(id, |sailor, cx| sailor.gossip(cx)).unwrap();
        }
        self.server().with(bobs, |sailor, cx| sailor.recite(cx, pattern(3000))).unwrap();
        for number in 0..10 {
            self.server().with(bobs, |sailor, cx| sailor.splash(cx, number)).unwrap();
            self.server().with(anns, |sailor, cx| sailor.nudge(cx, number)).unwrap();
            self.run(2);
        }
        self.edit(anns).cursor = [7, 7];
        self.edit(bobs).shows_hand = false;
        self.edit(bobs).duty = Duty::Watching(self.boat("ferry"));
        self.sim.server_mut().join_group(self.ann, 7_u64).unwrap();
        self.run(100);
        assert_eq!((answered.poll(), doubled.poll()), (Some(Ok(Some(8))), Some(Ok(42))));
        assert!(refused.poll().unwrap().is_err());
    }

    fn attach(&mut self) {
        let (ferry, dinghy, bobs) = (self.boat("ferry"), self.boat("dinghy"), self.bobs);
        self.server().attach(dinghy, ferry).unwrap();
        self.edit(dinghy).hull.position = vec2(-2.0, 0.0);
        self.server().attach(bobs, dinghy).unwrap();
        self.edit(bobs).position = vec2(0.0, 1.0);
        self.server().set_instigator(dinghy, bobs).unwrap();
        for _ in 0..20 {
            self.edit(ferry).hull.position.y += 0.25;
            self.run(1);
        }
        self.edit(self.gates[0]).opening = 2;
        let purse = self.sim.server().owned_by::<Purse>(self.ann).next().unwrap();
        self.edit(purse).0 = 11;
        self.server().flush(purse).unwrap();
    }

    fn go_away(&mut self) {
        let (tug, dinghy) = (self.boat("tug"), self.boat("dinghy"));
        self.server().detach(dinghy).unwrap();
        self.edit(tug).hull.position.x = 500.0;
        self.server().teleport(tug).unwrap();
        self.edit(self.gates[1]).position[0] = 500.0;
        self.run(40);
        self.edit(tug).hull.damage = 5;
        self.edit(self.gates[1]).opening = 3;
    }

    fn come_back(&mut self) {
        self.sim.break_connection(self.ann);
        self.edit(self.boat("tug")).hull.position.x = 45.0;
        self.edit(self.gates[1]).position[0] = 4.0;
        let chart = self.edit(self.only::<Chart>());
        chart.edition = 3;
        chart.depths.drain(..70);
        let (ferry, ann) = (self.boat("ferry"), self.ann);
        self.server().set_owner(ferry, ann).unwrap();
    }

    fn end_actors(&mut self) {
        let (wreck, tug, gate) = (self.boat("wreck"), self.boat("tug"), self.gates[2]);
        self.edit(wreck).hull.damage = 99;
        self.server().tear_off(wreck).unwrap();
        self.edit(tug).hull.damage = 100;
        self.server().with(tug, |tug, cx| tug.sink(cx)).unwrap();
        self.server().destroy(tug).unwrap();
        self.server().destroy(gate).unwrap();
        self.server().spawn(Shell(100));
        let chart = self.edit(self.only::<Chart>());
        chart.edition = 4;
        chart.depths.truncate(3);
    }

    fn travel(&mut self) {
        self.change_level("open sea");
        self.edit(self.gates[1]).opening = 51;
        let ferry = self.boat("ferry");
        self.server().clear_owner(ferry).unwrap();
    }
}
