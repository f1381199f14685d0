//! The server's world as plain data, with the manual's rules applied by brute force.

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;
use std::ops::RangeInclusive;

use netrole::Settings;
use netrole::prelude::*;

use super::actors::Unit;
use super::clock::GameClock;
use super::pose::Pose;
use super::props::Props;
use super::script::{ClientIndex, Setup};
use super::terrain::Terrain;

#[derive(Default)]
pub struct Facts {
    pub settings: Settings,
    pub is_placed: bool,
    /// Its `begin_play` multicast.
    pub was_announced: bool,
    /// Relative to its base.
    pub pose: Pose,
    pub client: Option<ClientId>,
    /// That for which it waits.
    pub account: Option<ClientIndex>,
    pub parent: Option<Id<Unit>>,
    pub base: Option<Id<Unit>>,
    pub instigator: Option<Id<Unit>>,
    pub groups: BTreeSet<u8>,
    pub overrides: BTreeMap<ClientId, bool>,
    pub subscribers: Vec<ClientId>,
    pub route: Vec<Ipv4Addr>,
    pub is_torn_off: bool,
    /// Its base was torn off since the last send, which will detach it.
    pub is_leaving_base: bool,
    /// It was changed while dormant, and has not been flushed since.
    pub is_unflushed: bool,
    /// The game times at which its lifespan may end.
    pub expiry: Option<RangeInclusive<f64>>,
}

#[derive(Default)]
pub struct Member {
    pub groups: BTreeSet<u8>,
    pub viewers: Vec<Id<Unit>>,
    pub version: u32,
    pub account: Option<ClientIndex>,
}

pub struct Model {
    pub clock: GameClock,
    pub props: Props,
    pub terrain: Terrain,
    pub units: BTreeMap<Id<Unit>, Facts>,
    pub clients: BTreeMap<ClientId, Member>,
    /// What the accounts had whose players are away.
    absent: BTreeMap<ClientIndex, Member>,
    pub has_sight_test: bool,
    /// Temporary and torn-off actors, whose copies outlive the server's.
    pub left_to_clients: BTreeSet<Id<Unit>>,
    pub destroyed: BTreeSet<Id<Unit>>,
    /// Those destroyed since the last send. The next may have their last state.
    pub just_destroyed: BTreeSet<Id<Unit>>,
    /// The last tick in which a unit moved. The server learns of that with the next send.
    pub moved_in: u64,
    /// Since the last rest: the units that were moved or attached, and those whose `aim` may have
    /// been taken out of their owner's hands.
    pub displaced: BTreeSet<Id<Unit>>,
    pub contested: BTreeSet<Id<Unit>>,
    /// Since the last rest: those that may have changed hands. A second change contests a unit.
    pub handed_over: BTreeSet<Id<Unit>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standing {
    /// A rule that takes effect at once says no.
    Denied,
    /// Out of range or sight, so a client that has it keeps it for a while.
    Far,
    /// In range, which the server notices at its next scan.
    Near,
    /// A rule that takes effect at once says yes.
    Granted,
}

impl Standing {
    pub fn is_relevant(self) -> bool {
        matches!(self, Self::Near | Self::Granted)
    }
}

/// The game's sight test: a wall along `x = 19.5`.
pub fn is_in_sight(eye: [f32; 2], location: [f32; 2]) -> bool {
    (eye[0] < 19.5) == (location[0] < 19.5)
}

impl Model {
    pub fn new(setup: &Setup) -> Self {
        Self {
            clock: GameClock::new(setup.tick_rate, setup.first_tick),
            props: Props::default(),
            terrain: Terrain::default(),
            units: BTreeMap::new(),
            clients: BTreeMap::new(),
            absent: BTreeMap::new(),
            has_sight_test: setup.has_sight_test,
            left_to_clients: BTreeSet::new(),
            destroyed: BTreeSet::new(),
            just_destroyed: BTreeSet::new(),
            moved_in: 0,
            displaced: BTreeSet::new(),
            contested: BTreeSet::new(),
            handed_over: BTreeSet::new(),
        }
    }

    pub fn owner(&self, id: Id<Unit>) -> Option<ClientId> {
        let unit = self.units.get(&id)?;
        unit.client.or_else(|| self.owner(unit.parent?))
    }

    /// A unit and then its bases.
    pub fn chain(&self, id: Id<Unit>) -> impl Iterator<Item = Id<Unit>> {
        std::iter::successors(Some(id), |id| self.units.get(id)?.base)
    }

    pub fn is_owned_through(&self, id: Id<Unit>, owner: Id<Unit>) -> bool {
        std::iter::successors(Some(id), |id| self.units.get(id)?.parent).any(|id| id == owner)
    }

    /// In the world.
    pub fn pose(&self, id: Id<Unit>) -> Pose {
        self.chain(id).fold(Pose::default(), |carried, id| self.units[&id].pose.carry(carried))
    }

    /// Whether the promise of convergence leaves it out.
    pub fn is_exempt(&self, id: Id<Unit>) -> bool {
        let unit = &self.units[&id];
        unit.settings.temporary || unit.settings.optional || unit.is_torn_off
    }

    pub fn standing(&self, id: Id<Unit>, client: ClientId) -> Standing {
        match self.units[&id].is_torn_off {
            true => Standing::Denied,
            false => self.standing_unless_torn_off(id, client),
        }
    }

    fn standing_unless_torn_off(&self, id: Id<Unit>, client: ClientId) -> Standing {
        let (unit, member) = (&self.units[&id], &self.clients[&client]);
        let (settings, is_owner) = (&unit.settings, self.owner(id) == Some(client));
        let is_theirs = |id| member.viewers.contains(&id) || self.owner(id) == Some(client);
        if settings.remote_role == Role::None {
            Standing::Denied
        } else if let Some(is_relevant) = unit.overrides.get(&client) {
            if *is_relevant { Standing::Granted } else { Standing::Denied }
        } else if !is_owner && !unit.groups.is_empty() && unit.groups.is_disjoint(&member.groups) {
            Standing::Denied
        } else if settings.always_relevant || is_owner {
            Standing::Granted
        } else if settings.owner_only {
            Standing::Denied
        } else if is_theirs(id) || unit.instigator.is_some_and(is_theirs) {
            Standing::Granted
        } else if let Some(base) = unit.base {
            match unit.is_leaving_base || unit.is_torn_off {
                true => self.standing_unless_torn_off(base, client),
                false => self.standing(base, client),
            }
        } else if self.is_perceived(unit, member) {
            Standing::Near
        } else {
            Standing::Far
        }
    }

    fn is_perceived(&self, Facts { settings, pose, .. }: &Facts, member: &Member) -> bool {
        let position = pose.position;
        let must_be_heard = settings.hidden && !settings.blocks_players;
        if !must_be_heard && settings.cull_distance.is_none() && !self.has_sight_test {
            return true;
        }
        let viewers = member.viewers.iter().filter(|viewer| self.units.contains_key(viewer));
        viewers.map(|viewer| self.pose(*viewer).position).any(|eye| {
            let squared = (eye[0] - position[0]).powi(2) + (eye[1] - position[1]).powi(2);
            let is_within = |radius: f32| squared <= radius * radius;
            (!must_be_heard || settings.audible_radius.is_some_and(is_within))
                && settings.cull_distance.is_none_or(is_within)
                && (!self.has_sight_test || is_in_sight(eye, position))
        })
    }

    pub fn detach(&mut self, id: Id<Unit>) {
        let pose = self.pose(id);
        let unit = self.units.get_mut(&id).unwrap();
        (unit.base, unit.pose, unit.is_leaving_base) = (None, pose, false);
    }

    fn matching(&self, is_chosen: impl Fn(Id<Unit>, &Facts) -> bool) -> Vec<Id<Unit>> {
        self.units.iter().filter(|(id, unit)| is_chosen(**id, unit)).map(|(id, _)| *id).collect()
    }

    pub fn tear_off(&mut self, id: Id<Unit>) {
        if self.left_to_clients.insert(id) || !self.units[&id].is_torn_off {
            for unit in self.units.values_mut().filter(|unit| unit.base == Some(id)) {
                unit.is_leaving_base = true;
            }
        }
        self.units.get_mut(&id).unwrap().is_torn_off = true;
    }

    /// What a send does to the world: what stood on a base that was torn off stays behind.
    pub fn note_send(&mut self) {
        for id in self.matching(|_, unit| unit.is_leaving_base && !unit.is_torn_off) {
            self.detach(id);
        }
        for unit in self.units.values_mut() {
            unit.is_leaving_base = false;
        }
        self.just_destroyed.clear();
    }

    /// Notes that a unit, and all that it owns, may be changing hands.
    pub fn hand_over(&mut self, id: Id<Unit>) {
        for id in self.matching(|other, _| self.is_owned_through(other, id)) {
            if !self.handed_over.insert(id) {
                self.contested.insert(id);
            }
        }
    }

    pub fn destroy(&mut self, id: Id<Unit>) {
        self.hand_over(id);
        for attached in self.matching(|_, unit| unit.base == Some(id)) {
            self.detach(attached);
        }
        self.units.remove(&id);
        self.destroyed.insert(id);
        self.just_destroyed.insert(id);
        for unit in self.units.values_mut() {
            unit.parent.take_if(|parent| *parent == id);
        }
    }

    /// Follows the server in ending lifespans, which alone may take a unit unasked.
    pub fn note_expiries(&mut self, tick: u64, is_gone: impl Fn(Id<Unit>) -> bool) {
        for id in self.matching(|id, _| is_gone(id)) {
            let expiry = &self.units[&id].expiry;
            let is_due = expiry.as_ref().is_some_and(|it| *it.start() <= self.clock.at(tick));
            assert!(is_due, "{id:?} has vanished");
            self.destroy(id);
        }
    }

    pub fn note_rest(&mut self) {
        self.props.note_rest();
        self.displaced.clear();
        self.handed_over.clear();
        // Until a dormant unit is flushed, its owner does not hear that it was overruled.
        // In a pause, a timer may have yet to overrule it.
        if !self.clock.is_paused() {
            self.contested.retain(|id| self.units.get(id).is_some_and(|it| it.settings.dormant));
        }
    }

    pub fn change_level(&mut self) {
        self.props.change_level();
        self.terrain.change_level();
        for id in self.matching(|_, unit| unit.is_placed) {
            self.destroy(id);
        }
    }

    pub fn admit(&mut self, client: ClientId, version: u32, account: Option<ClientIndex>) {
        let kept = account.and_then(|account| self.absent.remove(&account)).unwrap_or_default();
        self.clients.insert(client, Member { version, account, ..kept });
        let Some(account) = account else { return };
        self.terrain.give_back(client, account);
        for id in self.matching(|_, unit| unit.account == Some(account)) {
            let unit = self.units.get_mut(&id).unwrap();
            (unit.client, unit.account) = (Some(client), None);
            self.hand_over(id);
        }
    }

    /// Has what a client owns wait for its account, or else stay without an owner.
    fn disown(&mut self, client: ClientId) {
        let account = self.clients[&client].account;
        self.terrain.disown(client, account);
        for id in self.matching(|_, unit| unit.client == Some(client)) {
            let unit = self.units.get_mut(&id).unwrap();
            (unit.client, unit.account) = (None, account);
            self.hand_over(id);
        }
    }

    /// A save has no clients, and its values are the ones that the next server sends.
    pub fn restart(&mut self) {
        for client in Vec::from_iter(self.clients.keys().copied()) {
            self.disown(client);
            self.dismiss(client);
        }
        self.units.values_mut().for_each(|unit| unit.is_unflushed = false);
        self.just_destroyed.clear();
    }

    pub fn dismiss(&mut self, client: ClientId) {
        if self.clients[&client].account.is_some() {
            self.disown(client);
        }
        for id in self.matching(|id, _| self.owner(id) == Some(client)) {
            self.destroy(id);
        }
        for unit in self.units.values_mut() {
            unit.subscribers.retain(|it| *it != client);
        }
        self.terrain.dismiss(client);
        let member = self.clients.remove(&client).unwrap();
        self.absent.extend(member.account.map(|account| (account, member)));
    }
}
