//! The rules of relevancy as the manual states them, by brute force and without the runtime.

use std::collections::{BTreeMap, BTreeSet};

use netrole::Settings;
use netrole::prelude::*;

use super::unit::Unit;

#[derive(Default)]
pub struct Facts {
    pub settings: Settings,
    pub position: [f32; 2],
    /// As of the last tick.
    pub old_position: [f32; 2],
    pub secret: u32,
    pub client: Option<ClientId>,
    pub parent: Option<Id<Unit>>,
    pub base: Option<Id<Unit>>,
    pub instigator: Option<Id<Unit>>,
    pub groups: BTreeSet<u64>,
    pub overrides: BTreeMap<ClientId, bool>,
    pub is_torn_off: bool,
}

#[derive(Default)]
pub struct Member {
    pub groups: BTreeSet<u64>,
    pub viewers: Vec<Id<Unit>>,
}

#[derive(Default)]
pub struct Model {
    pub units: BTreeMap<Id<Unit>, Facts>,
    pub clients: BTreeMap<ClientId, Member>,
    /// Temporary and torn-off actors, which outlive the server's.
    pub left_to_clients: BTreeSet<Id<Unit>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    Out,
    /// The server notices this at its next scan.
    InRange,
    In,
}

impl Model {
    pub fn owner(&self, id: Id<Unit>) -> Option<ClientId> {
        let unit = self.units.get(&id)?;
        unit.client.or_else(|| self.owner(unit.parent?))
    }

    pub fn location(&self, id: Id<Unit>) -> [f32; 2] {
        let unit = &self.units[&id];
        let base = unit.base.map_or([0.0; 2], |base| self.location(base));
        [base[0] + unit.position[0], base[1] + unit.position[1]]
    }

    pub fn is_exempt(&self, id: Id<Unit>) -> bool {
        let unit = &self.units[&id];
        unit.settings.temporary || unit.settings.optional || unit.is_torn_off
    }

    pub fn standing(&self, id: Id<Unit>, client: ClientId) -> Standing {
        let (unit, member, is_owner) =
            (&self.units[&id], &self.clients[&client], self.owner(id) == Some(client));
        let settings = &unit.settings;
        let decided = |is_in| if is_in { Standing::In } else { Standing::Out };
        let is_theirs =
            |other: Id<Unit>| member.viewers.contains(&other) || self.owner(other) == Some(client);
        let is_within = |radius: Option<f32>| {
            let mut eyes = member
                .viewers
                .iter()
                .filter(|viewer| self.units.contains_key(viewer))
                .map(|viewer| self.location(*viewer));
            radius.is_some_and(|radius| {
                eyes.any(|eye| {
                    (eye[0] - unit.position[0]).powi(2) + (eye[1] - unit.position[1]).powi(2)
                        <= radius * radius
                })
            })
        };
        if settings.remote_role == Role::None || unit.is_torn_off {
            Standing::Out
        } else if let Some(is_in) = unit.overrides.get(&client) {
            decided(*is_in)
        } else if !is_owner && !unit.groups.is_empty() && unit.groups.is_disjoint(&member.groups) {
            Standing::Out
        } else if let Some(base) = unit.base {
            self.standing(base, client)
        } else if settings.always_relevant || settings.owner_only {
            decided(settings.always_relevant || is_owner)
        } else if is_theirs(id) || unit.instigator.is_some_and(is_theirs) {
            Standing::In
        } else if settings.hidden && !settings.blocks_players && !is_within(settings.audible_radius)
        {
            Standing::Out
        } else if settings.cull_distance.is_none() || is_within(settings.cull_distance) {
            Standing::InRange
        } else {
            Standing::Out
        }
    }

    /// A call reads the location of its own actor, and has those of others from the last tick.
    pub fn is_in_reach_of_call(&mut self, id: Id<Unit>, client: ClientId) -> bool {
        let swap = |model: &mut Self| {
            for (_, unit) in model.units.iter_mut().filter(|(other, _)| **other != id) {
                std::mem::swap(&mut unit.position, &mut unit.old_position);
            }
        };
        swap(self);
        let standing = self.standing(id, client);
        swap(self);
        standing != Standing::Out
    }

    pub fn destroy(&mut self, id: Id<Unit>) {
        let origin = self.location(id);
        self.units.remove(&id);
        for unit in self.units.values_mut() {
            unit.parent.take_if(|parent| *parent == id);
            if unit.base.take_if(|base| *base == id).is_some() {
                unit.position = [origin[0] + unit.position[0], origin[1] + unit.position[1]];
            }
        }
    }
}
