//! What one client has had a right to, checked in every frame against what it has.

use std::collections::{BTreeMap, BTreeSet};

use netrole::Change;
use netrole::prelude::*;

use super::actors::{Backpack, Heard, Purse, TEAM, TimerTokens, Unit};
use super::model::{Model, Standing};
use super::pose::Pose;
use super::script::Call;

/// How long the server may take to act on a change, in ticks.
#[derive(Clone, Copy)]
pub struct Delays {
    /// Until it knows that a unit has moved.
    pub send: u64,
    /// Until it has then checked a client's distances.
    pub scan: u64,
    /// Until it has then withdrawn what is out of range.
    pub linger: u64,
}

/// A unit that must not be seen to move, and the copies on which its place depends.
struct Still {
    pose: Pose,
    chain: Vec<(Id<Unit>, Option<u64>)>,
    /// Those of them that have been without a base.
    lost_bases: BTreeSet<Id<Unit>>,
}

pub struct Witness {
    id: ClientId,
    delays: Delays,
    /// When each unit's present run of relevancy began, and when it may last have been relevant.
    relevant_since: BTreeMap<Id<Unit>, u64>,
    last_relevant: BTreeMap<Id<Unit>, u64>,
    /// The units and the secret values to which it has had a right since the last rest.
    units: BTreeSet<Id<Unit>>,
    secrets: BTreeSet<u32>,
    /// The last plan of each unit that may yet be sent. The team is judged at the send.
    plans: BTreeMap<Id<Unit>, u32>,
    newest_stamps: BTreeMap<Id<Unit>, u32>,
    /// By copy and field.
    newest_editions: BTreeMap<(u64, usize), u32>,
    still: BTreeMap<Id<Unit>, Still>,
    /// The units that it had after its last update, once it has been looked at.
    mirrored: Option<BTreeSet<AnyId>>,
    must_hear: BTreeSet<u32>,
    may_hear: BTreeSet<u32>,
}

impl Witness {
    pub fn new(id: ClientId, delays: Delays) -> Self {
        Self {
            id,
            delays,
            relevant_since: BTreeMap::new(),
            last_relevant: BTreeMap::new(),
            units: BTreeSet::new(),
            secrets: BTreeSet::from([0]),
            plans: BTreeMap::new(),
            newest_stamps: BTreeMap::new(),
            newest_editions: BTreeMap::new(),
            still: BTreeMap::new(),
            mirrored: None,
            must_hear: BTreeSet::new(),
            may_hear: BTreeSet::new(),
        }
    }

    fn lingers(&self, id: Id<Unit>, tick: u64) -> bool {
        self.last_relevant.get(&id).is_some_and(|last| tick - last <= self.delays.linger)
    }

    /// Comes after every change to the model, and every frame.
    pub fn note_rights(&mut self, model: &Model, server: &Server) {
        let (tick, is_in_team) = (server.tick(), model.clients[&self.id].groups.contains(&TEAM));
        for id in model.units.keys().copied() {
            let standing = model.standing(id, self.id);
            if standing.is_relevant() {
                self.relevant_since.entry(id).or_insert(tick);
            } else {
                self.relevant_since.remove(&id);
            }
            let rides_along = || model.chain(id).skip(1).any(|base| self.lingers(base, tick));
            if standing.is_relevant() || (standing == Standing::Far && rides_along()) {
                self.last_relevant.insert(id, tick);
                self.units.insert(id);
            }
            // The model hears of the end of a lifespan after the frame.
            let Some(unit) = server.get(id) else { continue };
            if model.owner(id) == Some(self.id) {
                self.secrets.insert(unit.secret);
            }
            if model.units[&id].subscribers.contains(&self.id) {
                self.secrets.insert(unit.loot);
            }
            self.plans.insert(id, unit.plan);
        }
        self.plans
            .retain(|id, _| model.units.contains_key(id) || model.just_destroyed.contains(id));
        if is_in_team {
            self.secrets.extend(self.plans.values());
        }
    }

    /// The level actors that have been relevant since the last rest, and no longer are.
    pub fn lapsed(&self, model: &Model) -> impl Iterator<Item = Id<Unit>> {
        let is_placed = |id: &Id<Unit>| model.units.get(id).is_some_and(|unit| unit.is_placed);
        self.units
            .iter()
            .copied()
            .filter(is_placed)
            .filter(|id| !self.relevant_since.contains_key(id))
    }

    /// Says whether the client must run it.
    pub fn note_call(
        &mut self,
        model: &Model,
        tick: u64,
        id: Id<Unit>,
        call: Call,
        serial: u32,
    ) -> bool {
        if matches!(call, Call::Ask) && model.owner(id) != Some(self.id) {
            return false;
        }
        // Until the next send, the server judges by a mix of old and new places.
        let is_blurred = tick - model.moved_in <= self.delays.send;
        let standing = model.standing(id, self.id);
        if standing == Standing::Far && is_blurred {
            self.last_relevant.extend(model.chain(id).map(|id| (id, tick)));
            self.units.extend(model.chain(id));
        }
        if standing != Standing::Denied && self.lingers(id, tick) {
            self.may_hear.insert(serial);
        }
        let was_scanned =
            self.relevant_since.get(&id).is_some_and(|since| tick - since > self.delays.scan);
        let is_sure = standing == Standing::Granted || (was_scanned && !is_blurred);
        is_sure
            && !model.is_exempt(id)
            && !matches!(call, Call::Wave)
            && self.must_hear.insert(serial)
    }

    /// An engine that follows the change feed must end up with the client's units.
    pub fn check_feed(&mut self, client: &Client, was_one_update: bool) {
        let units: BTreeSet<_> = client.iter::<Unit>().map(|(id, _)| id.any()).collect();
        if let Some(mut mirrored) = self.mirrored.take().filter(|_| was_one_update) {
            for change in client.changes() {
                match change {
                    Change::Spawned(id) => {
                        assert!(mirrored.insert(*id), "{id} is spawned twice in the feed")
                    }
                    Change::Destroyed(id) => _ = mirrored.remove(id),
                    _ => {}
                }
            }
            mirrored.retain(|id| !client.contains(*id) || units.contains(id));
            assert_eq!(mirrored, units, "the change feed of {} is wrong", self.id);
        }
        self.mirrored = Some(units);
    }

    pub fn check_frame(&mut self, model: &Model, client: &Client) {
        let me = self.id;
        assert_eq!(client.iter::<Backpack>().count(), 0, "{me} has another's `owner_only` actor");
        let has_lining = client.iter::<Purse>().any(|(_, purse)| !purse.lining.is_empty());
        assert!(!has_lining, "{me} has what is for subscribers");
        let timers = client.resource::<TimerTokens>().unwrap().pending();
        assert_eq!(timers, client.iter::<Unit>().count(), "{me} has timers without actors");
        for (id, unit) in client.iter::<Unit>() {
            // A level actor that has never been updated has no stamp.
            assert!(unit.stamp == 0 || self.units.contains(&id), "{me} has no right to {id:?}");
            assert!(unit.is_whole(), "{me} has half an update of {id:?}");
            let is_rightful =
                [unit.secret, unit.plan, unit.loot].iter().all(|it| self.secrets.contains(it));
            assert!(is_rightful && unit.vault.is_empty(), "{me} has a secret of {id:?}");
            let newest = self.newest_stamps.insert(id, unit.stamp);
            assert!(newest <= Some(unit.stamp), "{id:?} went back in time on {me}");
            for (field, sketch) in [&unit.sketch, &unit.draft].into_iter().enumerate() {
                let newest = self.newest_editions.insert((unit.copy, field), sketch.edition);
                assert!(newest <= Some(sketch.edition), "a sketch of {id:?} went back on {me}");
            }
            assert_eq!(
                unit.noticed.map(|(id, _)| id),
                unit.target,
                "{me} missed a notify of {id:?}"
            );
        }
        self.still.retain(|id, Still { pose, chain, lost_bases }| {
            // An actor that comes back without its base has no location.
            for (link, _) in chain.iter() {
                match client.base_of(*link) {
                    None => _ = lost_bases.insert(*link),
                    Some(base) if lost_bases.contains(link) && !client.contains(base) => {
                        return false;
                    }
                    Some(_) => {}
                }
            }
            // A base that comes back is a new copy, whose own base may still be on its way.
            let is_undisturbed = chain.iter().all(|(link, copy)| {
                let now = client.get(*link).map(|unit| unit.copy);
                !model.displaced.contains(link) && (now == *copy || (now.is_none() && link != id))
            });
            if is_undisturbed {
                let places = Pose::held_and_drawn(client, *id);
                assert_eq!(places, [Some(*pose); 2], "{id:?} has left its place on {me}");
            }
            is_undisturbed
        });
    }

    pub fn check_calls(&self, client: &Client) {
        let (me, Heard { reliable, unreliable }) = (self.id, client.resource().unwrap());
        assert!(reliable.is_sorted_by(|a, b| a < b), "{me} heard calls twice or out of order");
        let missed = self.must_hear.iter().find(|serial| reliable.binary_search(serial).is_err());
        assert_eq!(missed, None, "{me} missed the call of this step");
        let overheard = reliable.iter().chain(unreliable).find(|it| !self.may_hear.contains(it));
        assert_eq!(overheard, None, "{me} overheard the call of this step");
    }

    /// Starts afresh from what the client rightly has at rest.
    pub fn note_rest(&mut self, model: &Model, server: &Server, client: &Client) {
        self.units =
            client.iter::<Unit>().filter(|(_, it)| it.stamp > 0).map(|(id, _)| id).collect();
        self.secrets =
            client.iter::<Unit>().flat_map(|(_, it)| [it.secret, it.plan, it.loot]).collect();
        self.secrets.insert(0);
        self.note_rights(model, server);

        let base_of = |id: &Id<Unit>| client.downcast(client.base_of(*id)?);
        let pose_of = |id| Pose::held_and_drawn(client, id)[0];
        let is_in_step =
            |id: Id<Unit>| !model.units.contains_key(&id) || pose_of(id) == Some(model.pose(id));
        self.still.clear();
        for (id, _) in client.iter::<Unit>() {
            let own_chain = std::iter::successors(Some(id), base_of).take(model.units.len() + 99);
            let chain: Vec<_> = own_chain.flat_map(|link| model.chain(link)).collect();
            if let Some(pose) = pose_of(id).filter(|_| chain.iter().all(|it| is_in_step(*it))) {
                let copies = chain.iter().map(|link| (*link, client.get(*link).map(|it| it.copy)));
                self.still.insert(
                    id,
                    Still { pose, chain: copies.collect(), lost_bases: BTreeSet::new() },
                );
            }
        }
    }
}
