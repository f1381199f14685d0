//! Bits and counts by type, field and RPC.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Action, Event};

/// How often something was on the wire, and how large it was in all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Cost {
    /// On a server, each client counts.
    pub count: u64,
    /// The sum of the sizes.
    pub bits: u64,
}

impl Cost {
    fn add(&mut self, bits: u64) {
        (self.count, self.bits) = (self.count + 1, self.bits.saturating_add(bits));
    }
}

/// What one actor type has cost.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TypeProfile {
    /// States that built on nothing, with their fields.
    pub spawns: Cost,
    /// All other states, with their fields.
    pub updates: Cost,
    /// Each field's part of those two.
    pub fields: BTreeMap<String, Cost>,
    /// The arguments of each RPC and move, in whichever direction it goes.
    pub rpcs: BTreeMap<String, Cost>,
}

impl TypeProfile {
    /// Of its states and calls together.
    pub fn bits(&self) -> u64 {
        self.rpcs
            .values()
            .chain([&self.spawns, &self.updates])
            .fold(0, |bits, cost| bits.saturating_add(cost.bits))
    }
}

/// What each actor type has cost. Packet headers, handles and resent calls are in no type.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Profile {
    /// By name.
    pub types: BTreeMap<String, TypeProfile>,
}

impl Profile {
    /// Counts an event, such as one from a replay.
    pub fn add(&mut self, event: &Event) {
        let profile = self.types.entry(event.type_name.clone()).or_default();
        match &event.action {
            Action::Spawn(_) => profile.spawns.add(event.bits),
            Action::Update(_) => profile.updates.add(event.bits),
            Action::Call(name, _) => profile.rpcs.entry(name.clone()).or_default().add(event.bits),
            Action::Close => {}
        }
        event.fields().iter().for_each(|field| {
            profile.fields.entry(field.name.clone()).or_default().add(field.bits)
        });
    }
}
