//! A random game that mixes every feature, checked against a plain model of who should hold what.

mod actor;
mod moves;
mod rules;

use std::collections::{BTreeMap, BTreeSet};

use netrole::prelude::*;
use netrole::sim::{Link, Sim};

use crate::common::*;
use actor::{Heard, Unit, check};
use rules::{Model, Standing};

const CLIENTS: usize = 3;
const TIMEOUT_TICKS: u64 = 15;
const SCAN_TICKS: u64 = 6;

/// What the test knows about one client.
#[derive(Default)]
struct Record {
    /// Each actor's current run of ticks in which it was relevant, and the last such tick.
    relevant_since: BTreeMap<Id<Unit>, u64>,
    last_relevant: BTreeMap<Id<Unit>, u64>,
    /// The secrets that it has had a right to.
    secrets: BTreeSet<u32>,
    newest_stamps: BTreeMap<Id<Unit>, u32>,
    must_hear: BTreeSet<u32>,
    may_hear: BTreeSet<u32>,
}

impl Record {
    fn may_linger(&self, id: Id<Unit>, tick: u64) -> bool {
        self.last_relevant
            .get(&id)
            .is_some_and(|last| tick - last <= TIMEOUT_TICKS + 2 * SCAN_TICKS)
    }
}

struct Run {
    sim: Sim,
    dice: Dice,
    model: Model,
    records: BTreeMap<ClientId, Record>,
    serial: u32,
}

impl Run {
    fn join(&mut self) {
        let link = terrible().loss(self.dice.pick([0.0, 0.1, 0.25]).unwrap());
        let link = link.max_packet_size(self.dice.pick([300, 1200]).unwrap());
        let config = ClientConfig::default().bandwidth(self.dice.pick([1500, 100_000]).unwrap());
        let client = self.sim.dial(link, config);
        self.sim.client_mut(client).insert_resource(Heard::default());
    }

    fn note_rights(&mut self) {
        let tick = self.sim.server().tick();
        for (client, record) in &mut self.records {
            for (id, unit) in &self.model.units {
                if self.model.standing(*id, *client) == Standing::Out {
                    record.relevant_since.remove(id);
                    let mut bases =
                        std::iter::successors(unit.base, |base| self.model.units[base].base);
                    if bases.any(|base| record.may_linger(base, tick)) {
                        record.last_relevant.insert(*id, tick);
                    }
                } else {
                    record.relevant_since.entry(*id).or_insert(tick);
                    record.last_relevant.insert(*id, tick);
                }
                record
                    .secrets
                    .extend((self.model.owner(*id) == Some(*client)).then_some(unit.secret));
            }
        }
    }

    fn tick(&mut self) {
        self.note_rights();
        self.sim.run(1);
        for client in self.sim.server().clients().collect::<Vec<_>>() {
            self.model.clients.entry(client).or_default();
            self.records.entry(client).or_default();
        }
        self.note_rights();
        for (client, record) in &mut self.records {
            for (id, unit) in self.sim.client(*client).iter::<Unit>() {
                assert!(
                    record.last_relevant.contains_key(&id),
                    "{client} has {id:?}, which was never relevant"
                );
                assert_eq!(unit.check, check(unit.stamp), "{client} has half an update of {id:?}");
                assert!(
                    unit.secret == 0 || record.secrets.contains(&unit.secret),
                    "{client} has a secret of {id:?}"
                );
                assert!(
                    record.newest_stamps.insert(id, unit.stamp) <= Some(unit.stamp),
                    "{id:?} went back in time on {client}"
                );
            }
        }
    }

    fn check_convergence(&mut self) {
        for (id, unit) in &mut self.model.units {
            unit.settings.dormant = false;
            self.sim.server_mut().configure(*id, |settings| settings.dormant = false).unwrap();
        }
        while self.records.len() < CLIENTS {
            self.tick();
        }
        (0..=TIMEOUT_TICKS).for_each(|_| self.tick());
        self.sim.settle().unwrap();
        self.tick();
        for (client, record) in &self.records {
            let world = self.sim.client(*client);
            assert_eq!(world.disconnect_reason(), None);
            for (id, unit) in self.model.units.iter().filter(|(_, unit)| !unit.is_torn_off) {
                let is_due = self.model.standing(*id, *client) != Standing::Out;
                if self.model.is_exempt(*id) {
                    continue;
                }
                assert_eq!(world.contains(*id), is_due, "{id:?} on {client}");
                let Some((copy, truth)) = world.get(*id).zip(self.sim.server().get(*id)) else {
                    continue;
                };
                let is_owner = self.model.owner(*id) == Some(*client);
                let is_in_team = self.model.clients[client].groups.contains(&1);
                assert_eq!(
                    (copy.stamp, copy.position, copy.aim),
                    (truth.stamp, truth.position, truth.aim),
                    "{id:?} on {client}"
                );
                assert!(copy.list == truth.list, "{id:?} on {client}");
                assert_eq!(
                    (copy.secret, copy.plan),
                    (
                        if is_owner { unit.secret } else { 0 },
                        if is_in_team { truth.plan } else { 0 }
                    )
                );
                let role = if unit.settings.remote_role == Role::AutonomousProxy && !is_owner {
                    Role::SimulatedProxy
                } else {
                    unit.settings.remote_role
                };
                assert_eq!(
                    (world.role_of(*id), world.base_of(*id)),
                    (role, unit.base.map(Id::any)),
                    "{id:?} on {client}"
                );
            }
            for (id, _) in world.iter::<Unit>().filter(|(id, _)| !self.model.units.contains_key(id))
            {
                assert!(self.model.left_to_clients.contains(&id), "{client} has a ghost of {id:?}");
            }
            let heard = &world.resource::<Heard>().unwrap().0;
            assert!(heard.is_sorted_by(|a, b| a < b), "{client} heard calls twice or out of order");
            assert_eq!(
                record.must_hear.iter().find(|serial| !heard.contains(serial)),
                None,
                "{client} missed a call"
            );
            assert_eq!(
                heard.iter().find(|serial| !record.may_hear.contains(serial)),
                None,
                "{client} overheard a call"
            );
        }
    }
}

#[test]
fn a_random_game_keeps_every_promise() {
    for seed in seeds(60) {
        let config = ServerConfig::default().relevancy_timeout(ms(TIMEOUT_TICKS * 1000 / 30));
        let (sim, []) = game_with(&Schema::new("test").with::<Unit>(), config, Link::new(), seed);
        let mut run = Run {
            sim,
            dice: Dice::new(seed),
            model: Model::default(),
            records: BTreeMap::new(),
            serial: 0,
        };
        (0..CLIENTS).for_each(|_| run.join());
        for _ in 0..3 {
            for _ in 0..150 {
                (0..run.dice.below(5)).for_each(|_| run.make_a_move());
                run.tick();
            }
            run.check_convergence();
        }
    }
}
