//! Random games on lossy links, against a plain model.

use std::collections::BTreeMap;

use rand_pcg::Pcg32;
use rand_pcg::rand_core::Rng;

use super::parts::{KINDS, POSITION, Part, Position};
use super::replica::Parts;
use super::rig::Rig;
use super::store::CULL_DISTANCE;
use super::{health, name, position};
use crate::schema::{AnyId, ClientId};

/// Two places are either well within the cull distance of each other, or well beyond it.
const PLACES: [f32; 5] = [0.0, 10.0, 100.0, 120.0, 500.0];

struct Game {
    rig: Rig,
    random: Pcg32,
    /// Counts the steps. Each value holds that of the step that wrote it.
    serial: u32,
    ids: Vec<AnyId>,
    parts: Parts,
    owners: BTreeMap<AnyId, ClientId>,
    viewers: BTreeMap<ClientId, AnyId>,
    /// The serial number of the newest health that each client has seen.
    seen: BTreeMap<(ClientId, AnyId), u32>,
}

impl Game {
    fn new(seed: u64) -> Self {
        let mut rig = Rig::new(seed);
        Self {
            ids: (0..30).map(|_| rig.store().spawn([])).collect(),
            rig,
            random: Pcg32::new(seed, 99),
            serial: 0,
            parts: Parts::new(),
            owners: BTreeMap::new(),
            viewers: BTreeMap::new(),
            seen: BTreeMap::new(),
        }
    }

    fn below(&mut self, limit: usize) -> usize {
        self.random.next_u32() as usize % limit
    }

    fn any_id(&mut self) -> AnyId {
        let index = self.below(self.ids.len());
        self.ids[index]
    }

    fn join(&mut self) {
        let bytes_per_second = [3000, 250_000][self.below(2)];
        let client = self.rig.join_with(20, bytes_per_second);
        self.pick_viewer(client);
    }

    fn pick_viewer(&mut self, client: ClientId) {
        let viewer = self.any_id();
        self.rig.store().set_viewer(client, viewer);
        self.viewers.insert(client, viewer);
    }

    fn set(&mut self, id: AnyId, part: Part) {
        self.rig.store().set(id, part.clone());
        self.parts.insert((id, part.kind()), part);
    }

    fn step(&mut self) {
        self.serial += 1;
        let (id, serial) = (self.any_id(), self.serial);
        let client = ClientId(self.below(self.viewers.len()) as u64);
        match self.below(20) {
            0..4 => {
                let place = PLACES[self.below(PLACES.len())];
                self.set(id, position(place + (serial % 8) as f32));
            }
            4..9 => self.set(id, health(serial, serial)),
            9..11 => {
                let repeats = [1, 1, 10, 600][self.below(4)];
                self.set(id, name(&serial.to_string().repeat(repeats)));
            }
            11..13 => {
                let kind = self.below(KINDS);
                self.rig.store().remove(id, kind);
                self.parts.remove(&(id, kind));
            }
            13 => {
                self.rig.store().despawn(id);
                self.parts.retain(|(other, _), _| *other != id);
            }
            14 => {
                self.rig.store().tie(id, |ties| ties.owner = Some(client));
                self.owners.insert(id, client);
            }
            15 => self.pick_viewer(client),
            _ => {
                self.rig.run(1);
                self.check_order();
            }
        }
    }

    /// No health is torn, or older than one before it.
    fn check_order(&mut self) {
        for client in self.viewers.keys() {
            for ((id, _), part) in self.rig.replica(*client).parts() {
                let Part::Health(health) = part else { continue };
                let seen = self.seen.insert((*client, *id), health.points);
                assert!(seen <= Some(health.points), "{client} went back from {seen:?}");
                assert!([0, health.points].contains(&health.armour), "{health:?}");
            }
        }
    }

    fn place(&self, id: AnyId) -> Option<f32> {
        match self.parts.get(&(id, POSITION))? {
            Part::Position(Position([x, _])) => Some(*x),
            _ => None,
        }
    }

    fn expected(&self, client: ClientId) -> Parts {
        let eye = self.place(self.viewers[&client]);
        let mut parts = self.parts.clone();
        parts.retain(|(id, _), part| {
            if self.owners.get(id) == Some(&client) {
                return true;
            }
            if let Part::Health(health) = part {
                health.armour = 0;
            }
            self.place(*id).is_none_or(|x| eye.is_some_and(|eye| (x - eye).abs() < CULL_DISTANCE))
        });
        parts
    }
}

#[test]
fn clients_end_up_with_what_the_model_says() {
    let seeds = std::env::var("NETROLE_SEEDS").map_or(40, |text| text.parse().unwrap());
    for seed in 0..seeds {
        let mut game = Game::new(seed);
        for round in 0..4 {
            game.join();
            for _ in 0..500 {
                game.step();
            }
            game.rig.settle();
            for client in game.viewers.keys() {
                let found = game.rig.replica(*client).parts();
                assert_eq!(*found, game.expected(*client), "seed {seed}, round {round}, {client}");
            }
        }
    }
}
