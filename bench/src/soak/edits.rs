//! Does one thing to the server and to the model alike, and checks that both accept or refuse it.

use std::net::Ipv4Addr;
use std::time::Duration;

use netrole::prelude::*;
use netrole::{Error, Settings, SpawnOptions};

use super::actors::{CULL_DISTANCE, Unit};
use super::model::{Facts, Model};
use super::pose::Pose;
use super::script::{Birth, ClientIndex, Edit, Field, Life, Name, Setting, ms};

/// What a step's names stand for. An id stays after its unit or its client has gone, so that calls
/// are also made with stale ones.
#[derive(Default)]
pub struct Cast {
    pub units: [Option<Id<Unit>>; super::script::NAMES as usize],
    pub clients: [Option<ClientId>; super::script::MAX_CLIENTS as usize],
}

impl Cast {
    pub fn unit(&self, name: Name) -> Option<Id<Unit>> {
        self.units[usize::from(name)]
    }

    pub fn client(&self, index: ClientIndex) -> Option<ClientId> {
        self.clients[usize::from(index)]
    }
}

pub struct Editor<'a> {
    pub server: &'a mut Server,
    pub model: &'a mut Model,
    pub cast: &'a Cast,
    /// The number of the step, which is what it writes.
    pub serial: u32,
}

/// Says whether the call took effect.
#[track_caller]
pub fn agree(outcome: Result<(), Error>, is_valid: bool) -> bool {
    assert_eq!(outcome.is_ok(), is_valid, "the call gave {outcome:?}");
    is_valid
}

fn apply(setting: Setting, settings: &mut Settings) {
    match setting {
        Setting::AlwaysRelevant(value) => settings.always_relevant = value,
        Setting::OwnerOnly(value) => settings.owner_only = value,
        Setting::Hidden(value) => settings.hidden = value,
        Setting::BlocksPlayers(value) => settings.blocks_players = value,
        Setting::AudibleRadius(value) => settings.audible_radius = value,
        Setting::CullDistance(value) => settings.cull_distance = value,
        Setting::Dormant(value) => settings.dormant = value,
        Setting::UpdateRate(value) => settings.update_rate = value,
        Setting::Priority(value) => settings.priority = value,
        Setting::RemoteRole(value) => settings.remote_role = value,
        Setting::LifespanMs(value) => settings.lifespan = value.map(ms),
    }
}

impl Editor<'_> {
    fn facts(&mut self, id: Id<Unit>) -> &mut Facts {
        self.model.units.get_mut(&id).unwrap()
    }

    fn has(&self, id: Id<Unit>) -> bool {
        self.model.units.contains_key(&id)
    }

    fn knows(&self, client: ClientId) -> bool {
        self.model.clients.contains_key(&client)
    }

    pub fn spawn(&mut self, birth: Birth) -> Id<Unit> {
        let owner =
            birth.owner.and_then(|index| self.cast.client(index)).filter(|it| self.knows(*it));
        let base = birth.base.and_then(|name| self.cast.unit(name)).filter(|it| self.has(*it));
        let position = birth.at.map(f32::from);
        let announcement = birth.announces.then_some(self.serial);
        let mut unit = Unit { position, announcement, birth: self.serial, ..Unit::default() };
        unit.is_temporary = birth.life == Life::Temporary;
        unit.set_stamp(self.serial);
        if birth.has_sketch {
            unit.redraw(self.serial);
        }
        let choose_life = move |settings: &mut Settings| {
            settings.temporary = birth.life == Life::Temporary;
            settings.optional = birth.life == Life::Optional;
        };
        let mut options = SpawnOptions::new().configure(choose_life);
        if let Some(owner) = owner {
            options = options.owner(owner);
        }
        if let Some(base) = base {
            options = options.base(base);
        }
        if let Some(group) = birth.group {
            options = options.group(group);
        }
        let id = self.server.spawn_with(unit, options).unwrap();
        assert!(!self.has(id) && !self.model.destroyed.contains(&id), "an id was used again");
        let mut settings = Settings::default();
        settings.cull_distance = Some(CULL_DISTANCE);
        choose_life(&mut settings);
        let groups = birth.group.into_iter().collect();
        let is_leaving_base = base.is_some_and(|base| self.facts(base).is_torn_off);
        let facts = Facts {
            settings,
            pose: Pose::at(position),
            client: owner,
            base,
            groups,
            is_leaving_base,
            was_announced: birth.announces,
            ..Facts::default()
        };
        self.model.units.insert(id, facts);
        if birth.life == Life::Temporary {
            self.model.left_to_clients.insert(id);
        }
        id
    }

    /// `vault` is a secret that the level's file does not have.
    pub fn place(&mut self, key: Name, saved: Option<[i8; 2]>, vault: Vec<u8>) -> Option<Id<Unit>> {
        let mut unit = Unit { vault, ..Unit::loaded(key) };
        if let Some(at) = saved {
            (unit.position, unit.plan) = (at.map(f32::from), self.serial);
            (unit.birth, unit.aim) = (self.serial, (0, 2));
            unit.redraw(self.serial);
            unit.set_stamp(self.serial);
        }
        let pose = Pose::at(unit.position);
        let id = self.server.place(key.into(), unit).ok()?;
        assert!(!self.has(id) && !self.model.destroyed.contains(&id), "an id was used again");
        self.model.displaced.insert(id);
        // Its first owner may be corrected, for having loaded other values.
        self.model.contested.insert(id);
        let settings = self.server.settings_of(id).unwrap();
        self.model.units.insert(id, Facts { settings, pose, is_placed: true, ..Facts::default() });
        Some(id)
    }

    /// `None` if the step names a unit or a client that there has never been.
    pub fn edit(&mut self, id: Id<Unit>, edit: Edit) -> Option<()> {
        let is_here = self.has(id);
        match edit {
            Edit::Destroy => {
                if agree(self.server.destroy(id), is_here) {
                    self.model.destroy(id);
                }
            }
            Edit::TearOff => {
                if agree(self.server.tear_off(id), is_here) {
                    self.model.tear_off(id);
                }
            }
            Edit::Configure(setting) => {
                if agree(self.server.configure(id, |all| apply(setting, all)), is_here) {
                    self.configure(id, setting);
                }
            }
            Edit::Flush => {
                if agree(self.server.flush(id), is_here) {
                    self.facts(id).is_unflushed = false;
                }
            }
            Edit::Teleport => _ = agree(self.server.teleport(id), is_here),
            Edit::Face => _ = agree(self.server.set_facing(id, [1.0f32, 0.0]), is_here),
            Edit::Move(to) if is_here => self.move_to(id, to),
            Edit::Turn(quarter_turns) if is_here => {
                let pose = Pose { quarter_turns, ..self.facts(id).pose };
                self.put(id, pose)
            }
            Edit::Write(field) if is_here => self.write(id, field),
            Edit::Move(_) | Edit::Turn(_) | Edit::Write(_) => {
                assert!(self.server.get_mut(id).is_none())
            }
            Edit::GiveTo(index) => {
                let client = self.cast.client(index)?;
                if agree(self.server.set_owner(id, client), is_here && self.knows(client)) {
                    self.give(id, Some(client), None);
                }
            }
            Edit::GiveToUnit(name) => {
                let parent = self.cast.unit(name)?;
                let is_valid =
                    is_here && self.has(parent) && !self.model.is_owned_through(parent, id);
                if agree(self.server.set_owner(id, parent), is_valid) {
                    self.give(id, None, Some(parent));
                }
            }
            Edit::Disown => {
                if agree(self.server.clear_owner(id), is_here) {
                    self.give(id, None, None);
                }
            }
            Edit::Attach(name, offset) => {
                let base = self.cast.unit(name)?;
                let is_valid =
                    is_here && self.has(base) && self.model.chain(base).all(|it| it != id);
                if agree(self.server.attach(id, base), is_valid) {
                    let (is_leaving_base, facts) = (self.facts(base).is_torn_off, self.facts(id));
                    if facts.base.replace(base) != Some(base) {
                        facts.is_leaving_base = is_leaving_base;
                    }
                    self.move_to(id, offset);
                }
            }
            Edit::Detach => {
                if agree(self.server.detach(id), is_here) {
                    self.model.detach(id);
                }
            }
            Edit::Instigator(name) => {
                let instigator = self.cast.unit(name)?;
                if agree(self.server.set_instigator(id, instigator), is_here) {
                    self.facts(id).instigator = Some(instigator);
                }
            }
            Edit::Group(group, true) => {
                if agree(self.server.add_to_group(id, group), is_here) {
                    self.facts(id).groups.insert(group);
                }
            }
            Edit::Group(group, false) => {
                if agree(self.server.remove_from_group(id, group), is_here) {
                    self.facts(id).groups.remove(&group);
                }
            }
            Edit::Subscribe(index, is_in) => {
                let client = self.cast.client(index)?;
                let outcome = match is_in {
                    true => self.server.subscribe(client, id),
                    false => self.server.unsubscribe(client, id),
                };
                if agree(outcome, is_here && self.knows(client)) {
                    let subscribers = &mut self.facts(id).subscribers;
                    if !is_in {
                        subscribers.retain(|it| *it != client);
                    } else if !subscribers.contains(&client) {
                        subscribers.push(client);
                    }
                }
            }
            Edit::Override(index, is_relevant) => {
                let client = self.cast.client(index)?;
                let outcome = self.server.override_relevancy(client, id, is_relevant);
                if agree(outcome, is_here && self.knows(client)) {
                    match is_relevant {
                        Some(is_relevant) => self.facts(id).overrides.insert(client, is_relevant),
                        None => self.facts(id).overrides.remove(&client),
                    };
                    self.model.contested.insert(id);
                }
            }
        }
        Some(())
    }

    pub fn set_membership(&mut self, index: ClientIndex, group: u8, is_in: bool) -> Option<()> {
        let client = self.cast.client(index)?;
        let outcome = if is_in {
            self.server.join_group(client, group)
        } else {
            self.server.leave_group(client, group)
        };
        agree(outcome, self.knows(client));
        let groups = &mut self.model.clients.get_mut(&client)?.groups;
        _ = if is_in { groups.insert(group) } else { groups.remove(&group) };
        Some(())
    }

    pub fn set_viewers(&mut self, index: ClientIndex, viewers: Vec<Id<Unit>>) -> Option<()> {
        let client = self.cast.client(index)?;
        agree(self.server.set_viewers(client, viewers.clone()), self.knows(client));
        self.model.clients.get_mut(&client)?.viewers = viewers;
        Some(())
    }

    fn give(&mut self, id: Id<Unit>, client: Option<ClientId>, parent: Option<Id<Unit>>) {
        let facts = self.facts(id);
        (facts.client, facts.parent, facts.account) = (client, parent, None);
        self.model.hand_over(id);
    }

    fn configure(&mut self, id: Id<Unit>, setting: Setting) {
        let (tick, Model { units, clock, .. }) = (self.server.tick(), &mut *self.model);
        let facts = units.get_mut(&id).unwrap();
        let old = facts.settings;
        apply(setting, &mut facts.settings);
        facts.is_unflushed &= facts.settings.dormant;
        if facts.settings.lifespan != old.lifespan {
            facts.expiry = facts.settings.lifespan.map(|time| clock.due(tick, time));
        }
        if facts.settings.remote_role != old.remote_role {
            self.model.contested.insert(id);
        }
    }

    fn move_to(&mut self, id: Id<Unit>, to: [i8; 2]) {
        let pose = Pose { position: to.map(f32::from), ..self.facts(id).pose };
        self.put(id, pose);
    }

    fn put(&mut self, id: Id<Unit>, pose: Pose) {
        let unit = self.server.get_mut(id).unwrap();
        (unit.position, unit.angle) = (pose.position, pose.angle());
        unit.set_stamp(self.serial);
        self.facts(id).pose = pose;
        self.model.displaced.insert(id);
        self.model.moved_in = self.server.tick();
        // The server does not look at a dormant actor, so it cannot know that one has moved.
        if self.facts(id).settings.dormant {
            self.edit(id, Edit::Flush);
        }
    }

    fn write(&mut self, id: Id<Unit>, field: Field) {
        let (serial, facts) = (self.serial, self.facts(id));
        facts.is_unflushed = facts.settings.dormant;
        let unit = self.server.get_mut(id).unwrap();
        unit.set_stamp(serial);
        unit.mood = serial;
        match field {
            Field::Secret => unit.secret = serial,
            Field::Plan => unit.plan = serial,
            Field::Loot => unit.loot = serial,
            Field::List(len) => unit.set_list(serial, len),
            Field::Target(name) => unit.target = self.cast.unit(name),
            Field::Tags => {
                let values = [None, Some(None), Some(Some(serial as u8))];
                unit.tags = (0..6).zip(values.into_iter().cycle()).collect();
            }
            Field::Route(hops) => {
                let hop = |index: u32| (serial << 16 | index).wrapping_mul(0x9e37_79b9);
                unit.route.drain(..unit.route.len() / 2);
                unit.route.extend((0..hops.into()).map(hop).map(Ipv4Addr::from_bits));
                self.facts(id).route = unit.route.clone();
            }
            Field::Decoration(count) => unit.decorate(serial, count),
            Field::Sketch => unit.redraw(serial),
            Field::Aim => unit.overrule_aim(),
            Field::AimInTick => {
                let soon =
                    |cx: &mut Authority<Unit>| cx.after(Duration::ZERO, |it, _| it.overrule_aim());
                self.server.with(id, |_, cx| soon(cx)).unwrap();
            }
        }
        if matches!(field, Field::Aim | Field::AimInTick) {
            self.model.contested.insert(id);
        }
    }
}
