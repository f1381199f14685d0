//! The clients of a game, from their dialling to their departure.

use std::collections::BTreeMap;
use std::time::Duration;

use netrole::prelude::*;
use netrole::sim::{Link, Sim};
use netrole::{Cause, ConnectionEvent, Error};

use super::actors::{Hourglass, Unit, VERSION};

use super::guest::Guest;
use super::host;
use super::model::Model;
use super::player::Player;
use super::recording::Ending;
use super::script::{Call, ClientIndex, Manner, Setup, Trouble, ms};
use super::skater::Skater;
use super::tally::Tally;
use super::witness::Witness;
use super::{convergence, versions};

pub struct Roster {
    setup: Setup,
    /// Those whom the server has not dropped.
    guests: BTreeMap<ClientId, Guest>,
    /// Those of them that it has admitted.
    admitted: BTreeMap<ClientId, (Witness, Player)>,
    /// One for each of those, in a game with a rink.
    skaters: BTreeMap<ClientId, Skater>,
    departed: Vec<ClientId>,
    is_draining: bool,
}

impl Roster {
    pub fn new(setup: Setup) -> Self {
        Self {
            setup,
            skaters: BTreeMap::new(),
            guests: BTreeMap::new(),
            admitted: BTreeMap::new(),
            departed: Vec::new(),
            is_draining: false,
        }
    }

    pub fn dial(&mut self, sim: &mut Sim, index: ClientIndex, manner: Manner) -> ClientId {
        let guest = Guest::dial(sim, (index, manner), &self.setup);
        self.guests.entry(guest.id()).or_insert(guest).id()
    }

    pub fn guest(&mut self, id: ClientId) -> Option<&mut Guest> {
        self.guests.get_mut(&id)
    }

    pub fn player(&mut self, id: ClientId) -> Option<&mut Player> {
        self.admitted.get_mut(&id).map(|(_, player)| player)
    }

    pub fn skater(&mut self, id: ClientId) -> Option<&mut Skater> {
        self.skaters.get_mut(&id)
    }

    pub fn admitted(&self) -> impl Iterator<Item = ClientId> {
        self.admitted.keys().copied()
    }

    /// Everybody who has ever dialled.
    pub fn all(&self) -> impl Iterator<Item = ClientId> {
        self.guests.keys().chain(&self.departed).copied()
    }

    pub fn note_rights(&mut self, model: &Model, server: &Server) {
        for (witness, _) in self.admitted.values_mut() {
            witness.note_rights(model, server);
        }
    }

    /// Returns the clients that must run it.
    pub fn note_call(
        &mut self,
        model: &Model,
        server: &Server,
        id: Id<Unit>,
        call: Call,
        serial: u32,
    ) -> Vec<ClientId> {
        self.note_rights(model, server);
        let mut audience = Vec::new();
        for (client, (witness, _)) in &mut self.admitted {
            if witness.note_call(model, server.tick(), id, call, serial) {
                audience.push(*client);
            }
        }
        audience
    }

    /// Gives the players' input for a frame of `dt`.
    pub fn play(&mut self, sim: &mut Sim, dt: Duration) {
        for (id, (_, player)) in &mut self.admitted {
            let guest = &self.guests[id];
            player.attend(sim, guest.is_steady(sim.elapsed()));
            if guest.trouble() == Some(Trouble::CutWhileCalling) {
                player.chat(sim, dt);
            }
        }
    }

    /// Pauses everybody, or only those who skip this frame.
    pub fn set_paused(&self, sim: &mut Sim, is_paused: bool) {
        for id in self.all() {
            sim.set_paused(id, is_paused || self.guests.get(&id).is_some_and(Guest::skips_frame));
        }
    }

    pub fn follow(
        &mut self,
        event: ConnectionEvent,
        sim: &mut Sim,
        model: &mut Model,
        tally: &mut Tally,
    ) {
        match event {
            ConnectionEvent::Joined(id) => {
                assert!(!self.is_draining, "{id} has joined a server that drains");
                let guest = &self.guests[&id];
                model.admit(id, guest.version(), guest.account());
                tally.count("joins by older versions", (guest.version() < VERSION).into());
                let mut witness = Witness::new(id, host::delays(&self.setup));
                witness.note_rights(model, sim.server());
                self.admitted.insert(id, (witness, Player::new(sim, id, &self.setup)));
                if self.setup.has_rink {
                    let max_rollback = self.guests[&id].max_rollback();
                    self.skaters.insert(id, Skater::new(sim, id, &self.setup, max_rollback));
                }
                tally.count("joins", 1);
            }
            ConnectionEvent::Left(id, reason) => {
                let guest = self.guests.remove(&id).unwrap();
                if !(self.is_draining && reason.cause() == Cause::Shutdown) {
                    guest.check_departure(&reason);
                }
                let (_, player) = self.admitted.remove(&id).unwrap();
                tally.count("moves", player.moves(sim).into());
                if let Some(skater) = self.skaters.remove(&id) {
                    skater.count(sim, tally);
                    // An account would keep it.
                    _ = sim.server_mut().destroy(skater.slider());
                }
                // An abusive client's pawn may have been taken from it.
                _ = sim.server_mut().destroy(player.pawn());
                model.dismiss(id);
                sim.set_link(id, Link::new());
                sim.set_clock_rate(id, 1.0);
                self.departed.push(id);
                tally.count("leaves", 1);
            }
            // A dial for resuming that came too late has an id of its own.
            ConnectionEvent::NotAdmitted(id, reason) => {
                let is_expected = self.is_draining && reason.cause() == Cause::Shutdown;
                assert!(
                    is_expected || !self.guests.contains_key(&id),
                    "{id} was not admitted: {reason}"
                )
            }
            ConnectionEvent::Loaded(id) => {
                model.terrain.note_loaded(sim, id);
                tally.count("loaded levels", 1);
            }
            ConnectionEvent::Resumed(_) => tally.count("resumes", 1),
            ConnectionEvent::TooFast(id) => {
                assert!(self.guests[&id].is_abusive(), "{id} was taken for a cheat")
            }
            _ => {}
        }
    }

    /// `was_one_update` says that no client has been updated twice since the last check.
    pub fn check_frame(&mut self, sim: &mut Sim, model: &Model, was_one_update: bool) {
        self.skaters.values_mut().for_each(|skater| skater.check_frame(sim));
        for (id, guest) in &mut self.guests {
            if let Some((witness, _)) = self.admitted.get_mut(id) {
                if !guest.skips_frame() {
                    witness.check_feed(sim.client(*id), was_one_update);
                }
                witness.check_frame(model, sim.client(*id));
                versions::check_frame(sim.client(*id), guest.version());
                model.terrain.check_frame(sim.server(), *id, sim.client(*id));
                guest.note_lapsed(sim, witness.lapsed(model));
            }
            guest.attend(sim);
            for error in sim.client_mut(*id).drain_errors().filter(|_| !guest.is_abusive()) {
                assert!(
                    matches!(error, Error::Panicked(_) | Error::Undeliverable { .. }),
                    "{id} reported: {error}"
                );
            }
        }
    }

    /// Returns how many clients were seen to predict it exactly while it ran. That takes a steady link,
    /// and rollbacks that may go back far enough.
    pub fn check_hourglass(&self, sim: &Sim) -> usize {
        let is_exact = |guest: &&Guest| {
            !self.setup.has_pauses
                && guest.is_steady(sim.elapsed())
                && guest.max_rollback() > ms(500)
        };
        self.guests
            .values()
            .filter(is_exact)
            .filter(|it| Hourglass::check(sim.client(it.id())))
            .count()
    }

    /// Has everybody stand still, and throws out those who would not.
    pub fn call_to_rest(&mut self, server: &mut Server) {
        self.skaters.values_mut().for_each(Skater::stop);
        for (id, (_, player)) in &mut self.admitted {
            player.stop();
            if self.guests[id].is_abusive() {
                server.kick(*id, "").unwrap();
            }
        }
    }

    /// A departed client must have been given a reason, or have timed out.
    pub fn is_ready_to_rest(&self, sim: &Sim) -> bool {
        self.guests.values().all(|guest| !guest.is_abusive() && guest.is_ready_to_rest(sim))
            && self.departed.iter().all(|id| sim.client(*id).disconnect_reason().is_some())
    }

    /// Returns whether a client lacks a change that was made to a dormant unit.
    pub fn check_rest(&mut self, sim: &mut Sim, model: &Model) -> bool {
        let mut lacks_a_change = false;
        for (id, (witness, player)) in &mut self.admitted {
            player.check_at_rest(sim);
            let (server, client) = (sim.server(), sim.client(*id));
            assert_eq!(client.disconnect_reason(), None);
            lacks_a_change |= convergence::check(model, server, client);
            witness.check_calls(client);
            witness.note_rest(model, server, client);
        }
        self.skaters.values().for_each(|skater| skater.check_at_rest(sim, model));
        self.guests.values_mut().for_each(Guest::note_rest);
        lacks_a_change
    }

    pub fn expect_shutdown(&mut self) {
        self.is_draining = true;
    }

    pub fn upset_views(&mut self) {
        self.guests.values_mut().for_each(Guest::upset_views);
    }

    /// For those who are still here when their server ends.
    pub fn count(&self, sim: &Sim, tally: &mut Tally) {
        self.skaters.values().for_each(|skater| skater.count(sim, tally));
        self.admitted
            .values()
            .for_each(|(_, player)| tally.count("moves", player.moves(sim).into()));
    }

    /// At the last rest: each client's own recording must end as the client did.
    pub fn finish(&self, sim: &Sim, model: &Model, tally: &mut Tally) {
        self.count(sim, tally);
        for id in self.admitted.keys() {
            if let Some(tape) = self.guests[id].tape() {
                let mut ending = Ending::of(model, sim.client(*id).scene());
                ending.retain(|unit| model.standing(unit, *id).is_relevant());
                ending.keep_chunks_of(model, sim.client(*id));
                tape.check(&ending, self.guests[id].missed(), self.setup.has_rink, tally);
            }
        }
    }
}
