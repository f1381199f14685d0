//! One random game, checked against a plain model of who should hold what.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use netrole::prelude::*;
use netrole::sim::Sim;
use netrole::{Cause, ConnectionEvent};

use super::Tally;
use super::faults::Guest;
use super::player::{Lamp, Pawn, Player, Spark};
use super::rules::{Model, Standing};
use super::unit::{Heard, Unit, check};
use crate::dice::Dice;

const CLIENTS: usize = 3;
const TIMEOUT_TICKS: u64 = 15;
pub(super) const SCAN_TICKS: u64 = 6;
pub(super) const TIMEOUT: Duration = Duration::from_secs(6);
pub(super) const GRACE: Duration = Duration::from_secs(8);

/// What the model knows about one client.
#[derive(Default)]
pub(super) struct Record {
    /// Each actor's current run of ticks in which it was relevant, and the last such tick.
    pub(super) relevant_since: BTreeMap<Id<Unit>, u64>,
    pub(super) last_relevant: BTreeMap<Id<Unit>, u64>,
    /// The secrets that it has had a right to.
    secrets: BTreeSet<u32>,
    newest_stamps: BTreeMap<Id<Unit>, u32>,
    pub(super) must_hear: BTreeSet<u32>,
    pub(super) may_hear: BTreeSet<u32>,
}

impl Record {
    pub(super) fn may_linger(&self, id: Id<Unit>, tick: u64) -> bool {
        self.last_relevant
            .get(&id)
            .is_some_and(|last| tick - last <= TIMEOUT_TICKS + 2 * SCAN_TICKS)
    }
}

pub(super) struct Run {
    pub(super) sim: Sim,
    pub(super) dice: Dice,
    pub(super) model: Model,
    pub(super) guests: BTreeMap<ClientId, Guest>,
    pub(super) records: BTreeMap<ClientId, Record>,
    pub(super) players: BTreeMap<ClientId, Player>,
    pub(super) serial: u32,
    pub(super) tally: Tally,
}

impl Run {
    fn follow_connections(&mut self) {
        for event in self.sim.server_mut().drain_connection_events() {
            match event {
                ConnectionEvent::Joined(client) => {
                    self.model.clients.entry(client).or_default();
                    self.records.entry(client).or_default();
                    self.players.insert(client, Player::new(self.sim.server_mut(), client));
                    // It was sent the world as it stood before any later event.
                    self.note_rights();
                }
                ConnectionEvent::Left(client, reason) => {
                    assert!(
                        self.guests[&client].may_go && reason.cause() != Cause::Malformed,
                        "{client} is gone: {reason}"
                    );
                    self.replace(client);
                }
                ConnectionEvent::NotAdmitted(client, reason) => assert!(
                    !self.guests.contains_key(&client),
                    "{client} was not admitted: {reason}"
                ),
                ConnectionEvent::Resumed(_) => self.tally.resumes += 1,
                ConnectionEvent::TooFast(client) => panic!("{client} was taken for a cheat"),
                _ => {}
            }
        }
    }

    pub(super) fn note_rights(&mut self) {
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
        self.model.units.values_mut().for_each(|unit| unit.old_position = unit.position);
        self.follow_connections();
        self.mend_links();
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
        let is_in_doubt = |run: &Self| {
            let mut clients = run
                .records
                .keys()
                .map(|id| (run.sim.client(*id), run.sim.server().is_interrupted(*id)));
            run.records.len() < CLIENTS
                || clients.any(|(client, is_interrupted)| {
                    is_interrupted || client.is_resuming() || !client.is_connected()
                })
        };
        // A timeout that a trouble began may still be to come when that ends.
        let mut calm_ticks = 0;
        for ticks in 0.. {
            assert!(ticks < 10_000, "the clients never get back together");
            calm_ticks = if self.mend_links() || is_in_doubt(self) { 0 } else { calm_ticks + 1 };
            if calm_ticks > 90 {
                break;
            }
            self.tick();
        }
        (0..=TIMEOUT_TICKS).for_each(|_| self.tick());
        self.sim.settle().unwrap();
        self.tick();
        for (client, player) in &mut self.players {
            player.check(&mut self.sim);
            let guest = self.guests.get_mut(client).unwrap();
            (guest.has_settled, guest.may_go) = (true, false);
        }
        for client in self.guests.keys().filter(|client| !self.records.contains_key(client)) {
            assert!(
                self.sim.client(*client).disconnect_reason().is_some(),
                "{client} was dropped without a reason"
            );
        }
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

pub(super) fn play(seed: u64) -> Tally {
    let schema = Schema::new("soak").with::<Unit>().with::<Pawn>().with::<Spark>().with::<Lamp>();
    let config = ServerConfig::default()
        .relevancy_timeout(Duration::from_secs(TIMEOUT_TICKS) / 30)
        .timeout(TIMEOUT)
        .resume_grace(GRACE);
    let mut server = Server::new(&schema, config);
    server.place(0, Lamp::default()).unwrap();
    let mut run = Run {
        sim: Sim::new(server, seed),
        dice: Dice::new(seed),
        model: Model::default(),
        guests: BTreeMap::new(),
        records: BTreeMap::new(),
        players: BTreeMap::new(),
        serial: 0,
        tally: Tally::default(),
    };
    (0..CLIENTS).for_each(|_| run.join());
    for _ in 0..3 {
        for _ in 0..150 {
            (0..run.dice.below(5)).for_each(|_| run.make_a_move());
            run.players
                .values_mut()
                .for_each(|player| player.act(&mut run.sim, &mut run.dice, &mut run.tally));
            run.tick();
        }
        run.check_convergence();
    }
    Tally { ticks: run.sim.server().tick(), ..run.tally }
}
