//! Copies what is to be saved into bytes. The tick waits for this, so all else is left to the writer.

use std::collections::BTreeMap;

use super::format::{AccountItem, SavedType};
use super::selection::Selection;
use super::ties::{Setting, Tie};
use super::{
    ActorHeader, ActorItem, Header, MAX_ITEM_BYTES, Omission, SaveError, Scope, TimerItem,
    WorldHeader,
};
use crate::interest::{Fetch, Relation, Rules, Slot};
use crate::schema::{AnyId, Pose};
use crate::tables::{LEAD, ahead};
use crate::wire::{Exact, Rule, Saver, Wire, Written};
use crate::world::running::{Due, TimerKey};
use crate::world::{Entry, Error, Kind, World};

/// A server plays on after a save, until it crashes. A restored one skips so many numbers for that.
const SPARE_IDS: u64 = 1 << 32;
const SPARE_CLIENTS: u64 = 1 << 16;
const SPARE_EPOCHS: u32 = 1 << 8;
/// More than most actors take. Room that goes unused is never touched.
const LIKELY_BYTES: usize = 128;
/// Less than any actor takes.
const TOO_FEW_BYTES: usize = 8;

/// A save's items, apart from the world.
pub(crate) struct Image {
    pub(crate) header: Header,
    pub(crate) items: Written,
    pub(crate) omissions: Vec<Omission>,
}

/// `clients` is how many client ids the server has issued. `spare` is an empty saver to use again.
pub(crate) fn capture_world(
    world: &World,
    identity: u64,
    clients: u64,
    spare: Option<Saver>,
) -> Result<Image, SaveError> {
    let mut capture = Capture::new(world, None, spare)?;
    capture.timers(world.timers.iter())?;
    for (kind, _) in world.kinds.iter() {
        capture.actors(kind, world.actors.of_kind(kind))?;
    }
    capture.accounts();
    let (scale, level) = (world.time.scale(), &world.level);
    let header = WorldHeader {
        tick: world.tick(),
        game_time: scale.game_time_at(world.time.clock()),
        game_fraction: world.time.game_fraction(),
        time_scale: scale.factor,
        is_paused: scale.is_paused,
        level: level.name().to_owned(),
        level_epoch: level.epoch(),
        destroyed: level.destroyed().map(AnyId::level_key).collect(),
        reserved_ids: world.actors.ids_issued() + SPARE_IDS,
        reserved_clients: clients + SPARE_CLIENTS,
        reserved_epochs: world.next_level_epoch() - 1 + SPARE_EPOCHS,
    };
    Ok(capture.finish(identity, Scope::World(header)))
}

pub(crate) fn capture_actor(world: &World, identity: u64, id: AnyId) -> Result<Image, SaveError> {
    let slots = world.with_owned(vec![world.slot(id)?]);
    let (mut capture, kind) = (Capture::new(world, Some(&slots), None)?, world.kind(slots[0]));
    if kind.evolution.is_transient {
        return Err(SaveError::Unsavable(format!("a `{}` is `transient`", kind.name)));
    } else if !capture.selection.has(slots[0]) {
        return Err(Error::Unregistered(kind.name).into());
    }
    let mut timers: Vec<_> = slots.iter().flat_map(|slot| world.timers.of(*slot)).collect();
    timers.sort_unstable_by_key(|(key, ..)| *key);
    capture.timers(timers.into_iter())?;
    for slot in &slots {
        capture.actors(world.actors[*slot].kind, &[*slot])?;
    }
    let saved = slots.iter().filter(|slot| capture.selection.has(**slot));
    let ids = saved.map(|slot| world.actors[*slot].id).collect();
    let (level, level_epoch) = (world.level.name().to_owned(), world.level.epoch());
    Ok(capture.finish(identity, Scope::Actor(ActorHeader { ids, level, level_epoch })))
}

/// How often each kind of [`Omission`] was met, by the name of the type.
#[derive(Default)]
struct Omissions {
    closures: BTreeMap<&'static str, usize>,
    unregistered: BTreeMap<&'static str, usize>,
    owners: BTreeMap<&'static str, usize>,
}

struct Capture<'a> {
    world: &'a World,
    selection: Selection<'a>,
    saver: Saver,
    /// The types that have come so far.
    kinds: Vec<usize>,
    /// Timers, actors and accounts.
    counts: [u64; 3],
    omissions: Omissions,
}

impl<'a> Capture<'a> {
    fn new(
        world: &'a World,
        only: Option<&[Slot]>,
        spare: Option<Saver>,
    ) -> Result<Self, SaveError> {
        world.panics.check()?;
        if world.actors.ecs().is_some() {
            return Err(SaveError::Unsavable("its values are in an engine's entities".to_owned()));
        }
        let count = only.map_or(world.actors.live_count(), <[_]>::len);
        // That of a much smaller world would have to grow many times.
        let spare = spare.filter(|spare| spare.capacity() > count * TOO_FEW_BYTES);
        Ok(Self {
            world,
            selection: Selection::new(world, only),
            saver: spare.unwrap_or_else(|| Saver::with_capacity(count * LIKELY_BYTES)),
            kinds: Vec::new(),
            counts: [0; 3],
            omissions: Omissions::default(),
        })
    }

    /// Ends an item about an actor, which began at `start`.
    #[inline(always)]
    fn check(&mut self, slot: Slot, start: usize) -> Result<(), SaveError> {
        if self.saver.len() - start > MAX_ITEM_BYTES {
            self.saver.refuse(format!("it takes over {} MiB", MAX_ITEM_BYTES >> 20));
        }
        let Some(problem) = self.saver.take_problem() else { return Ok(()) };
        Err(self.unsavable(slot, &problem))
    }

    #[cold]
    fn unsavable(&self, slot: Slot, problem: &str) -> SaveError {
        let (name, id) = (self.world.kind(slot).name, self.world.actors[slot].id);
        SaveError::Unsavable(format!("in actor {id}, a `{name}`, {problem}"))
    }

    fn timers(
        &mut self,
        timers: impl Iterator<Item = (TimerKey, Slot, &'a Due)> + Clone,
    ) -> Result<(), SaveError> {
        let mut coming = timers.clone().skip(2 * LEAD);
        for (key, slot, due) in timers {
            if let Some((_, slot, _)) = coming.next() {
                self.world.actors[slot].prefetch(Fetch::Record);
            }
            self.timer(key, slot, due)?;
        }
        Ok(())
    }

    fn timer(
        &mut self,
        (due_in, serial): TimerKey,
        slot: Slot,
        due: &Due,
    ) -> Result<(), SaveError> {
        if !self.selection.has(slot) {
            return Ok(());
        }
        let (kind, start) = (self.world.kind(slot), self.saver.len());
        let method = match due {
            Due::Closure(_) => {
                *self.omissions.closures.entry(kind.name).or_default() += 1;
                return Ok(());
            }
            Due::Expiry => None,
            Due::Method(index, arguments) => {
                Some((kind.dispatch.timers()[*index].names[0], |saver: &mut Saver| {
                    arguments.save(saver)
                }))
            }
        };
        let ticks_left = due_in.saturating_sub(self.world.time.game_ticks());
        TimerItem::write((serial, ticks_left, self.world.actors[slot].id), method, &mut self.saver);
        self.counts[0] += 1;
        self.check(slot, start)
    }

    /// `slots` are all of the type `index`.
    fn actors(&mut self, index: usize, slots: &[Slot]) -> Result<(), SaveError> {
        let (actors, kind) = (&self.world.actors, &self.world.kinds[index]);
        if slots.is_empty() || kind.evolution.is_transient {
            return Ok(());
        } else if !self.selection.has_type(index) {
            *self.omissions.unregistered.entry(kind.name).or_default() += slots.len();
            return Ok(());
        }
        let number = self.kinds.iter().position(|other| *other == index).unwrap_or_else(|| {
            self.kinds.push(index);
            self.kinds.len() - 1
        });
        for (place, &slot) in slots.iter().enumerate() {
            ahead(slots, place, 4 * LEAD).for_each(|slot| actors[*slot].prefetch(Fetch::Record));
            ahead(slots, place, 2 * LEAD).for_each(|slot| actors[*slot].prefetch_saved());
            let (entry, start) = (&actors[slot], self.saver.len());
            let Some(actor) = entry.value.actor() else {
                return Err(Error::Running(entry.id).into());
            };
            let ties =
                |saver: &mut Saver| write_ties(self.world, &self.selection, (entry, kind), saver);
            let values = |saver: &mut Saver| (kind.dispatch.save)(actor, saver);
            ActorItem::write((number, entry.id), (ties, values), &mut self.saver);
            self.check(slot, start)?;
        }
        self.counts[1] += slots.len() as u64;
        Ok(())
    }

    fn accounts(&mut self) {
        let (world, server) = (self.world, &self.world.server);
        for member in server.members().indices().map(|index| &server.members()[index]) {
            // A loan ends with its client.
            let owned = world.relations.of(Relation::OwnedByClient(member.id));
            let actors =
                self.selection.topmost(owned.filter(|slot| !world.kind(*slot).is_lendable));
            match server.accounts().key_of(member.id) {
                Some(key) => self.account(key, &actors, (&member.groups, &member.viewers)),
                None => {
                    for slot in actors {
                        *self.omissions.owners.entry(world.kind(slot).name).or_default() += 1;
                    }
                }
            }
        }
        for (key, kept) in server.accounts().absent() {
            let actors =
                self.selection.topmost(kept.actors.iter().filter_map(|id| world.find(*id)));
            self.account(key, &actors, (&kept.groups, &kept.viewers));
        }
    }

    fn account(&mut self, key: &str, actors: &[Slot], (groups, viewers): (&[u64], &[AnyId])) {
        if actors.is_empty() {
            return;
        }
        let item = AccountItem {
            key: key.to_owned(),
            actors: actors.iter().map(|slot| self.world.actors[*slot].id).collect(),
            groups: groups.to_vec(),
            viewers: viewers.to_vec(),
        };
        self.saver.put(Rule::new(Exact), &item);
        self.counts[2] += 1;
    }

    fn finish(self, identity: u64, scope: Scope) -> Image {
        let Self { world, counts: [timers, actors, accounts], omissions, .. } = self;
        let types = self.kinds.iter().map(|index| &world.kinds[*index]).map(|kind| SavedType {
            name: kind.name.to_owned(),
            path: kind.path.to_owned(),
            fields: kind
                .saved_fields()
                .into_iter()
                .map(|mut field| field.names.swap_remove(0))
                .collect(),
        });
        let mut items = self.saver.finish();
        let header = Header {
            game: world.schema().game().to_owned(),
            version: world.schema().own_version().0,
            world: identity,
            tick_rate: world.tick_rate(),
            scope,
            types: types.collect(),
            names: std::mem::take(&mut items.names),
            timers,
            actors,
            accounts,
        };
        let Omissions { closures, unregistered, owners } = omissions;
        let closures = closures.into_iter().map(|(name, count)| Omission::Closures(name, count));
        let types =
            unregistered.into_iter().map(|(name, count)| Omission::Unregistered(name, count));
        let owners = owners.into_iter().map(|(name, count)| Omission::Owners(name, count));
        Image { header, items, omissions: closures.chain(types).chain(owners).collect() }
    }
}

#[inline]
fn write_ties(
    world: &World,
    selection: &Selection,
    (entry, kind): (&Entry, &Kind),
    saver: &mut Saver,
) {
    let mut put = |tie: Tie| Tie::write_saved(Rule::new(Exact), &tie, saver);
    if entry.is_torn_off {
        put(Tie::TornOff);
    }
    if entry.has_states && entry.awaits_state_check {
        let entered =
            kind.hook_names().enumerate().filter(|(index, _)| entry.states >> index & 1 == 1);
        put(Tie::Entered(entered.map(|(_, (name, place))| (name.to_owned(), place)).collect()));
    }
    if !entry.has_had_ties {
        debug_assert!(
            entry.owner.is_none() && entry.links.base.or(entry.links.instigator).is_none()
        );
        debug_assert!(
            entry.groups.is_empty() && entry.facing.is_none() && entry.settings == kind.settings
        );
        return;
    }
    if let Some(owner) = selection.owner(entry.owner) {
        put(Tie::Owner(owner));
    }
    if let Some(base) = entry.links.base {
        put(Tie::Base(base));
        if let Some(Pose { location, rotation }) =
            selection.left_out(base).and_then(|base| world.pose(base))
        {
            put(Tie::BasePose { location, rotation });
        }
    }
    if let Some(instigator) = entry.links.instigator {
        put(Tie::Instigator(instigator));
    }
    for group in &entry.groups {
        put(Tie::Group(*group));
    }
    if let Some(&direction) = entry.facing.as_deref() {
        put(Tie::Facing(direction));
    }
    Setting::each_differing(&entry.settings, &kind.settings, |setting| put(Tie::Setting(setting)));
}
