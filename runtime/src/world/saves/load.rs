//! Reads a save's timers and actors into this build's types. It changes no world, so an error leaves none half made.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::format::{AccountItem, BAD_ITEM, SavedType};
use super::ties::Tie;
use super::{ActorItem, Header, Items, SaveError, TimerItem};
use crate::schema::{AnyId, Erased, Settings};
use crate::wire::{Exact, Loader, Mismatch, Rule, Wire};
use crate::world::running::{Due, TimerKey};
use crate::world::{Kind, Stored, World};

pub(super) struct LoadedActor {
    pub(super) id: AnyId,
    pub(super) kind: usize,
    pub(super) actor: Box<Erased>,
    pub(super) settings: Settings,
    pub(super) ties: Vec<Tie>,
}

/// All of a save. Ids are those that the actors are to have.
#[derive(Default)]
pub(super) struct Loaded {
    pub(super) actors: Vec<LoadedActor>,
    /// By id, each actor's place in `actors`.
    pub(super) places: HashMap<AnyId, usize>,
    /// Each with its actor's place.
    pub(super) timers: Vec<(TimerKey, usize, Due)>,
    /// With those that were dropped.
    pub(super) timers_read: u64,
    pub(super) accounts: Vec<AccountItem>,
    /// How often each type, field, member or timer had no place in this build.
    pub(super) dropped: BTreeMap<String, u64>,
}

impl Loaded {
    fn note_dropped(&mut self, name: String) {
        *self.dropped.entry(name).or_default() += 1;
    }
}

/// What a stored type has become, and for each of its saved fields the place of the stored one.
struct Successor {
    kind: usize,
    places: Vec<Option<usize>>,
}

impl Successor {
    /// `None` if the schema no longer saves the type.
    fn find(world: &World, header: &Header, stored: &SavedType) -> Result<Option<Self>, Mismatch> {
        let saved = || {
            world
                .schema()
                .kinds()
                .iter()
                .enumerate()
                .filter(|(_, kind)| !kind.evolution.is_transient)
        };
        let mut alike: Vec<_> = saved().filter(|(_, kind)| kind.name == stored.name).collect();
        if alike.is_empty() {
            alike.extend(saved().filter(|(_, kind)| kind.evolution.was.contains(&&*stored.name)));
        }
        let namesakes =
            header.types.iter().filter(|other| other.name == stored.name).take(2).count();
        if !alike.is_empty() && alike.len().max(namesakes) > 1 {
            alike.retain(|(_, kind)| kind.path == stored.path);
            if alike.is_empty() {
                let path = stored.path.escape_debug();
                return Err(Mismatch::new(format!(
                    "several types have that name, and none is `{path}`"
                )));
            }
        }
        Ok(alike.first().map(|(index, kind)| Self { kind: *index, places: places(kind, stored) }))
    }
}

/// A stored field goes to the field that has its name now, and otherwise to one that had it.
fn places(kind: &Kind, stored: &SavedType) -> Vec<Option<usize>> {
    let fields = kind.saved_fields();
    let place_of = |name: &String| stored.fields.iter().position(|other| other == name);
    let is_free = |name: &&String| fields.iter().all(|field| field.names[0] != **name);
    let places = fields.iter().map(|field| {
        place_of(&field.names[0])
            .or_else(|| field.names[1..].iter().filter(is_free).find_map(place_of))
    });
    places.collect()
}

/// `new_id` gives the id that a stored actor is to have, or `None` if it cannot be in this save.
pub(super) fn load(
    world: &World,
    header: &Header,
    items: &mut dyn Items,
    new_id: &dyn Fn(AnyId) -> Option<AnyId>,
) -> Result<Loaded, SaveError> {
    let (mut loader, mut timers) = (Loader::new(&header.names), Vec::new());
    // They come first, since a field may hold one.
    for serial in
        (world.timers.started() + 1..).take(header.timers.try_into().unwrap_or(usize::MAX))
    {
        let item = TimerItem::read(items.next()?)?;
        let ticks = (u128::from(item.ticks_left) * u128::from(world.tick_rate()))
            .div_ceil(header.tick_rate.into());
        let key = (world.time.game_ticks() + ticks.min(1 << 61) as u64, serial);
        loader.add_timer(item.serial, key);
        timers.push((key, item));
    }
    let mut reading = Reading {
        world,
        header,
        stored: Stored::new(header.version, loader),
        successors: HashMap::default(),
        loaded: Loaded { timers_read: header.timers, ..Loaded::default() },
    };
    for _ in 0..header.actors {
        let item = ActorItem::read(items.next()?, header)?;
        let id =
            new_id(item.id).ok_or(SaveError::Damaged("an actor has an id that it cannot have"))?;
        reading.actor(item, id)?;
    }
    for (key, item) in timers {
        if let Some(&place) = new_id(item.actor).and_then(|id| reading.loaded.places.get(&id)) {
            reading.timer(key, place, item);
        }
    }
    for _ in 0..header.accounts {
        let account =
            Wire::read_saved(Rule::new(Exact), &items.next()?, reading.stored.loader_mut());
        reading.loaded.accounts.push(account.map_err(|_| BAD_ITEM)?);
    }
    items.finish().map(|()| reading.loaded)
}

struct Reading<'a> {
    world: &'a World,
    header: &'a Header,
    stored: Stored<'a>,
    /// By the stored type's number.
    successors: HashMap<usize, Option<Successor>>,
    loaded: Loaded,
}

impl<'a> Reading<'a> {
    fn actor(&mut self, item: ActorItem<'a>, id: AnyId) -> Result<(), SaveError> {
        let ActorItem { number, of_type, ties, values, id: actor } = item;
        let unfit = |(name, reason)| SaveError::Unfit { actor, name, reason };
        if !self.successors.contains_key(&number) {
            let found = Successor::find(self.world, self.header, of_type);
            self.successors
                .insert(number, found.map_err(|reason| unfit((of_type.name.clone(), reason)))?);
        }
        let Some(Successor { kind: index, places }) = &self.successors[&number] else {
            self.loaded.note_dropped(of_type.name.clone());
            return Ok(());
        };
        let kind = &self.world.kinds[*index];
        let ties = Vec::<Tie>::read_saved(Rule::new(Exact), &ties, self.stored.loader_mut())
            .map_err(|_| BAD_ITEM)?;
        let mut settings = kind.settings;
        for tie in &ties {
            if let Tie::Setting(setting) = tie {
                setting.apply(&mut settings);
            }
        }
        if let Some(fault) = settings.fault() {
            return Err(SaveError::Damaged(fault));
        }
        self.stored.begin(&of_type.name, &of_type.fields, values);
        let mut actor = kind.load(places, &mut self.stored);
        if let Some(migrate) = kind.evolution.migrate {
            migrate(&mut *actor, &mut self.stored)
                .map_err(|reason| unfit((kind.name.to_owned(), reason)))?;
        }
        self.stored.finish(kind.name, |name| self.loaded.note_dropped(name)).map_err(unfit)?;
        if self.loaded.places.insert(id, self.loaded.actors.len()).is_some() {
            return Err(SaveError::Damaged("two actors have one id"));
        }
        self.loaded.actors.push(LoadedActor { id, kind: *index, actor, settings, ties });
        Ok(())
    }

    /// One whose method has gone, or takes other arguments, is dropped.
    fn timer(&mut self, key: TimerKey, place: usize, item: TimerItem) {
        let Some((name, arguments)) = item.method else {
            return self.loaded.timers.push((key, place, Due::Expiry));
        };
        let kind = &self.world.kinds[self.loaded.actors[place].kind];
        let (methods, loader) = (kind.dispatch.timers(), self.stored.loader_mut());
        let index = methods.iter().position(|method| method.names[0] == name);
        let index =
            index.or_else(|| methods.iter().position(|method| method.names.contains(&&*name)));
        let due = index.and_then(|index| {
            Some(Due::Method(index, (methods[index].load)(&arguments, loader).ok()?))
        });
        for member in loader.take_dropped() {
            self.loaded.note_dropped(member);
        }
        match due {
            Some(due) => self.loaded.timers.push((key, place, due)),
            None => self.loaded.note_dropped(format!("{}::{name}", kind.name)),
        }
    }
}
