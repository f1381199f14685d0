//! Drives one client's slider, and checks its predicted set.

use std::collections::BTreeSet;
use std::time::Duration;

use netrole::SpawnOptions;
use netrole::prelude::*;
use netrole::sim::Sim;

use super::actors::{Crate, Engine, Kicked, Puck, Slider};
use super::model::Model;
use super::script::{Setup, Skate, ms};
use super::tally::Tally;

/// A resource of the client, which its tick hook reads.
struct Stick(Option<i8>);

pub struct Skater {
    client: ClientId,
    slider: Id<Slider>,
    slides_until: Duration,
    max_rollback_ticks: u64,
    heard_kicks: BTreeSet<u32>,
    /// After a second `brace` it cannot be known which ran last, and a pause ends stand-ins.
    may_stay_braced: bool,
    /// The client's count of moves after its only `brace`. A stand-in comes unless it has made others since.
    braced_at: Option<u64>,
    /// The server's tick and the slider's moves at the last check.
    counted: (u64, u64),
    /// By how many moves it has outrun the ticks. A client may save up a second's.
    surplus: u64,
    tick_rate: u64,
}

impl Skater {
    pub fn new(sim: &mut Sim, client: ClientId, setup: &Setup, max_rollback: Duration) -> Self {
        let (server, tick_rate) = (sim.server_mut(), u64::from(setup.tick_rate));
        let slider =
            server.spawn_with(Slider::default(), SpawnOptions::new().owner(client)).unwrap();
        let counted = (server.tick(), 0);
        let max_rollback_ticks = (max_rollback.as_millis() as u64 * tick_rate).div_ceil(1000);
        let world = sim.client_mut(client);
        world.set_physics(Engine::for_client(max_rollback_ticks, setup.has_pauses));
        world.insert_resource(Stick(None));
        world.before_tick(move |world| {
            if let Some(&Stick(Some(stick))) = world.resource() {
                steer(world, slider, |slider, cx| slider.slide(cx, stick));
            }
        });
        Self {
            client,
            slider,
            slides_until: Duration::ZERO,
            max_rollback_ticks,
            heard_kicks: BTreeSet::new(),
            may_stay_braced: setup.has_pauses,
            braced_at: None,
            counted,
            surplus: 0,
            tick_rate,
        }
    }

    pub fn play(&mut self, sim: &mut Sim, skate: Skate, model: &Model, serial: u32) {
        let (now, client) = (sim.elapsed(), sim.client_mut(self.client));
        match skate {
            Skate::SlideMs(stick, time) => {
                client.insert_resource(Stick(Some(stick)));
                self.slides_until = now + ms(time);
            }
            Skate::Brace => {
                steer(client, self.slider, |slider, cx| slider.brace(cx, true));
                let is_first = !std::mem::replace(&mut self.may_stay_braced, true);
                self.braced_at = is_first.then(|| client.prediction_stats().moves);
            }
            Skate::Kick(prop, speed) => {
                let target = prop.and_then(|prop| model.props.id(prop));
                steer(client, self.slider, |slider, cx| slider.kick(cx, serial, target, speed));
            }
        }
    }

    pub fn slider(&self) -> Id<Slider> {
        self.slider
    }

    pub fn stop(&mut self) {
        self.slides_until = Duration::ZERO;
    }

    pub fn check_frame(&mut self, sim: &mut Sim) {
        let (me, tick) = (self.client, sim.server().tick());
        let slides = sim.server().get(self.slider).unwrap().slides;
        let (last_tick, last_slides) = std::mem::replace(&mut self.counted, (tick, slides));
        self.surplus = (self.surplus + slides - last_slides).saturating_sub(tick - last_tick);
        assert!(self.surplus <= self.tick_rate, "{me} has gained {} moves", self.surplus);

        let (now, client) = (sim.elapsed(), sim.client_mut(me));
        if now >= self.slides_until {
            client.insert_resource(Stick(None));
        }
        for Kicked(serial) in client.drain_events() {
            assert!(self.heard_kicks.insert(serial), "{me} had the event of kick {serial} twice");
        }
        if let Some(rollback) = client.explain_rollback() {
            assert!(rollback.depth <= self.max_rollback_ticks, "{me} {rollback}");
        }
    }

    pub fn check_at_rest(&self, sim: &Sim, model: &Model) {
        let (me, server, client) = (self.client, sim.server(), sim.client(self.client));
        let check_place = |id: AnyId, truth: [f32; 2], shown: [[f32; 2]; 2]| {
            // A member keeps its own unrounded value, if that rounds as the server's does.
            let is_near = |shown: &[f32; 2]| (0..2).all(|it| (shown[it] - truth[it]).abs() < 0.011);
            let is_right = shown.iter().all(is_near);
            assert!(is_right, "{me} has {id} at {shown:?} for {truth:?}");
        };
        for (id, truth) in server.iter::<Slider>() {
            let (copy, view) = (client.get(id).unwrap(), client.view(id).unwrap());
            check_place(id.any(), truth.position, [copy.position, view.position]);
            assert!(client.is_predicted(id), "{me} does not predict {id:?}");
        }
        let is_due = self.braced_at == Some(client.prediction_stats().moves);
        assert!(
            !is_due || !server.get(self.slider).unwrap().is_braced,
            "no stand-in came for {me}"
        );
        let is_shown = |id: AnyId| model.props.is_shown(id, me);
        for (id, truth) in server.iter::<Puck>().filter(|(id, _)| is_shown(id.any())) {
            let (copy, view) = (client.get(id).unwrap(), client.view(id).unwrap());
            check_place(id.any(), truth.position, [copy.position, view.position]);
        }
        for (id, truth) in server.iter::<Crate>().filter(|(id, _)| is_shown(id.any())) {
            let (copy, view) = (client.get(id).unwrap(), client.view(id).unwrap());
            check_place(id.any(), truth.position, [copy.position, view.position]);
            assert_eq!(copy.last_kick, truth.last_kick, "{me} keeps a kick of {id:?}");
        }
    }

    pub fn count(&self, sim: &Sim, tally: &mut Tally) {
        tally.count("replayed ticks", sim.client(self.client).prediction_stats().replayed_ticks);
        tally.count("stand-ins", sim.server().stats(self.client).map_or(0, |it| it.stand_ins));
    }
}

fn steer(client: &mut Client, id: Id<Slider>, make: impl FnOnce(&mut Slider, &mut Cx<Slider>)) {
    if client.is_connected() && client.owner_of(id).is_some() {
        client.with(id, make).unwrap();
    }
}
