//! What the random game does, to the server and to the model alike.

use netrole::prelude::*;

use super::rules::{Facts, Standing};
use super::run::{Run, SCAN_TICKS};
use super::unit::{Unit, check};

impl Run {
    pub(super) fn make_a_move(&mut self) {
        self.serial += 1;
        let ids: Vec<_> = self.model.units.keys().copied().collect();
        let picks = (
            self.dice.pick(ids.clone()),
            self.dice.pick(ids.clone()),
            self.dice.pick(self.model.clients.keys().copied()),
        );
        let (Some(id), Some(other), Some(client)) = picks else { return self.spawn() };
        match self.dice.below(40) {
            0..3 if ids.len() < 25 => self.spawn(),
            3 => {
                self.sim.server_mut().destroy(id).unwrap();
                self.model.destroy(id);
            }
            4 if self.dice.one_in(4) => {
                self.sim.server_mut().tear_off(id).unwrap();
                self.model.units.get_mut(&id).unwrap().is_torn_off = true;
                self.model.left_to_clients.insert(id);
            }
            5 if self.dice.one_in(2) => self.make_trouble(client),
            6..9 => self.configure(id),
            9..19 => self.relate(id, other, client),
            19..24 => self.call(id),
            24..27 => self.act_as(client),
            _ => self.change(id),
        }
        self.note_rights();
    }

    fn spawn(&mut self) {
        let (id, kind) = (self.sim.server_mut().spawn(Unit::default()), self.dice.below(12));
        self.sim
            .server_mut()
            .configure(id, |settings| {
                (settings.temporary, settings.optional) = (kind == 0, kind == 1)
            })
            .unwrap();
        self.model.units.insert(
            id,
            Facts { settings: self.sim.server().settings_of(id).unwrap(), ..Facts::default() },
        );
        self.model.left_to_clients.extend((kind == 0).then_some(id));
        self.change(id);
    }

    fn change(&mut self, id: Id<Unit>) {
        let (unit, facts) =
            (self.sim.server_mut().get_mut(id).unwrap(), self.model.units.get_mut(&id).unwrap());
        (unit.stamp, unit.check) = (self.serial, check(self.serial));
        let length = self.dice.pick([0, 3, 3, 3, 3, 3, 3, 200, 1500]).unwrap();
        match self.dice.below(6) {
            0 => unit.secret = self.serial,
            1 => unit.plan = self.serial,
            2 => unit.list = self.dice.bytes(length),
            3 => unit.aim = self.serial as u8,
            // The server does not look at a dormant actor, so it cannot know that one has moved.
            _ if !facts.settings.dormant => {
                unit.position = [(); 2].map(|()| self.dice.below(80) as f32 - 40.0)
            }
            _ => {}
        }
        (facts.position, facts.secret) = (unit.position, unit.secret);
    }

    fn configure(&mut self, id: Id<Unit>) {
        let (settings, dice) =
            (&mut self.model.units.get_mut(&id).unwrap().settings, &mut self.dice);
        match dice.below(10) {
            0 => settings.always_relevant ^= true,
            1 => settings.owner_only = dice.one_in(2),
            2 => settings.hidden = dice.one_in(2),
            3 => settings.blocks_players ^= true,
            4 => settings.audible_radius = dice.pick([None, Some(15.0)]).unwrap(),
            5 => settings.cull_distance = dice.pick([None, Some(10.0), Some(55.0)]).unwrap(),
            6 => settings.dormant ^= true,
            7 => settings.update_rate = dice.pick([None, Some(2.0)]).unwrap(),
            8 => settings.priority = dice.pick([0.1, 5.0]).unwrap(),
            _ => {
                settings.remote_role = dice
                    .pick([
                        Role::None,
                        Role::DumbProxy,
                        Role::SimulatedProxy,
                        Role::AutonomousProxy,
                    ])
                    .unwrap()
            }
        }
        self.sim.server_mut().configure(id, |theirs| *theirs = *settings).unwrap();
    }

    fn relate(&mut self, id: Id<Unit>, other: Id<Unit>, client: ClientId) {
        let (location, group) = (self.model.location(id), self.dice.below(3) as u64);
        let (server, facts) = (self.sim.server_mut(), self.model.units.get_mut(&id).unwrap());
        let member = self.model.clients.get_mut(&client).unwrap();
        match self.dice.below(12) {
            0 | 1 => server
                .set_owner(id, client)
                .map(|()| (facts.client, facts.parent) = (Some(client), None)),
            2 => server
                .set_owner(id, other)
                .map(|()| (facts.client, facts.parent) = (None, Some(other))),
            3 => server.attach(id, other).map(|()| facts.base = Some(other)),
            4 => server.detach(id).map(|()| (facts.base, facts.position) = (None, location)),
            5 => server.set_instigator(id, other).map(|()| facts.instigator = Some(other)),
            6 if facts.groups.insert(group) => server.add_to_group(id, group),
            6 | 7 => server.remove_from_group(id, group).map(|()| _ = facts.groups.remove(&group)),
            8 if member.groups.insert(group) => server.join_group(client, group),
            8 => server.leave_group(client, group).map(|()| _ = member.groups.remove(&group)),
            9 => {
                let is_relevant = self.dice.pick([None, Some(false), Some(true)]).unwrap();
                facts.overrides.remove(&client);
                facts.overrides.extend(is_relevant.map(|is_relevant| (client, is_relevant)));
                server.override_relevancy(client, id, is_relevant)
            }
            _ => {
                member.viewers = [id, other][self.dice.below(2)..].to_vec();
                server.set_viewers(client, member.viewers.clone())
            }
        }
        .unwrap_or_else(|error| assert!(matches!(error, netrole::Error::Cycle(_)), "{error}"));
    }

    fn call(&mut self, id: Id<Unit>) {
        let (serial, tick, is_multicast) =
            (self.serial, self.sim.server().tick(), self.dice.one_in(2));
        let call = |unit: &mut Unit, cx: &mut Authority<Unit>| match is_multicast {
            true => unit.shout(cx, serial, unit.stamp),
            false => unit.tell(cx, serial, unit.stamp),
        };
        self.sim.server_mut().with(id, call).unwrap();
        for (client, record) in &mut self.records {
            if self.model.is_in_reach_of_call(id, *client) {
                record.last_relevant.insert(id, tick);
            }
        }
        for (client, record) in self
            .records
            .iter_mut()
            .filter(|(client, _)| is_multicast || self.model.owner(id) == Some(**client))
        {
            let is_sure = match self.model.standing(id, *client) {
                Standing::Out => false,
                Standing::InRange => {
                    record.relevant_since.get(&id).is_some_and(|since| tick - since > SCAN_TICKS)
                }
                Standing::In => true,
            };
            record.must_hear.extend((is_sure && !self.model.is_exempt(id)).then_some(serial));
            record.may_hear.extend(record.may_linger(id, tick).then_some(serial));
        }
    }

    fn act_as(&mut self, client: ClientId) {
        let (world, serial) = (self.sim.client_mut(client), self.serial);
        let Some(id) = self.dice.pick(world.owned::<Unit>()) else { return };
        let act = |unit: &mut Unit, cx: &mut Cx<Unit>| match serial % 2 {
            0 => unit.aim = serial as u8,
            _ => unit.order(cx, client, serial),
        };
        world.with(id, act).unwrap();
    }
}
