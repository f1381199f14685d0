//! The items of a save. The names of fields and variants here are in the file, so they must not change.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::SaveError;
use crate::schema::AnyId;
use crate::wire::{Names, Saved, Saver};

/// The most that one item may take before it is compressed.
pub(crate) const MAX_ITEM_BYTES: usize = 64 << 20;
pub(super) const BAD_ITEM: SaveError = SaveError::Damaged("an item has the wrong form");

#[derive(Serialize, Deserialize)]
pub(crate) struct Header {
    pub(crate) game: String,
    pub(crate) version: u32,
    /// Is the same in all saves of one world, across restores.
    pub(crate) world: u64,
    pub(crate) tick_rate: u32,
    pub(crate) scope: Scope,
    pub(crate) types: Vec<SavedType>,
    /// Of the structs and variants in the items.
    pub(crate) names: Vec<Names>,
    /// How many items of each kind follow, in this order.
    pub(crate) timers: u64,
    pub(crate) actors: u64,
    pub(crate) accounts: u64,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Scope {
    World(WorldHeader),
    Actor(ActorHeader),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct ActorHeader {
    /// Those of one actor and of what it owns, in the order of their items.
    pub(crate) ids: Vec<AnyId>,
    /// The level in which it was saved, to which its references to level actors belong.
    pub(crate) level: String,
    pub(crate) level_epoch: u32,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct WorldHeader {
    pub(crate) tick: u64,
    pub(crate) game_time: Duration,
    /// The part of a tick's game time that timers have yet to count.
    pub(crate) game_fraction: f64,
    pub(crate) time_scale: f32,
    pub(crate) is_paused: bool,
    pub(crate) level: String,
    pub(crate) level_epoch: u32,
    /// The keys of the level actors that were destroyed.
    pub(crate) destroyed: Vec<u32>,
    /// The server that saved may go on to use the numbers up to these.
    pub(crate) reserved_ids: u64,
    pub(crate) reserved_clients: u64,
    pub(crate) reserved_epochs: u32,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct SavedType {
    pub(crate) name: String,
    /// With its modules. It is used only to tell types of one name apart.
    pub(crate) path: String,
    pub(crate) fields: Vec<String>,
}

/// The items that follow a header.
pub(crate) trait Items {
    fn next(&mut self) -> Result<Saved, SaveError>;

    /// Checks that none is left.
    fn finish(&mut self) -> Result<(), SaveError>;
}

fn number(saved: &Saved) -> Result<u64, SaveError> {
    saved.as_integer().and_then(|number| number.try_into().ok()).ok_or(BAD_ITEM)
}

pub(crate) struct TimerItem {
    pub(crate) serial: u64,
    pub(crate) ticks_left: u64,
    pub(crate) actor: AnyId,
    /// Its name and its arguments. The end of a lifespan has none.
    pub(crate) method: Option<(String, Saved)>,
}

impl TimerItem {
    #[inline]
    pub(super) fn write(
        (serial, ticks_left, actor): (u64, u64, AnyId),
        method: Option<(&str, impl FnOnce(&mut Saver))>,
        saver: &mut Saver,
    ) {
        saver.array(if method.is_some() { 5 } else { 3 }, |saver| {
            for number in [serial, ticks_left, actor.0] {
                saver.unsigned(number);
            }
            if let Some((name, arguments)) = method {
                saver.text(name);
                arguments(saver);
            }
        });
    }

    pub(crate) fn read(item: Saved) -> Result<Self, SaveError> {
        let (numbers, method) = match item.as_array().map(Vec::as_slice) {
            Some([a, b, c]) => ([a, b, c], None),
            Some([a, b, c, Saved::Text(name), arguments]) => {
                ([a, b, c], Some((name.clone(), arguments.clone())))
            }
            _ => return Err(BAD_ITEM),
        };
        let [serial, ticks_left, actor] = numbers.map(number);
        Ok(Self {
            serial: serial?,
            ticks_left: ticks_left?,
            actor: AnyId::from_bits(actor?),
            method,
        })
    }
}

pub(crate) struct ActorItem<'a> {
    /// Its place among the header's types, and that type.
    pub(crate) number: usize,
    pub(crate) of_type: &'a SavedType,
    pub(crate) id: AnyId,
    /// A list of [`Tie`](super::ties::Tie)s.
    pub(crate) ties: Saved,
    /// One for each of the type's fields.
    pub(crate) values: Vec<Saved>,
}

impl<'a> ActorItem<'a> {
    #[inline]
    pub(super) fn write(
        (number, id): (usize, AnyId),
        (ties, values): (impl FnOnce(&mut Saver), impl FnOnce(&mut Saver)),
        saver: &mut Saver,
    ) {
        saver.array(4, |saver| {
            saver.unsigned(number as u64);
            saver.unsigned(id.0);
            saver.open_array(ties);
            saver.open_array(values);
        });
    }

    pub(crate) fn read(item: Saved, header: &'a Header) -> Result<Self, SaveError> {
        let parts = item.into_array().ok().and_then(|parts| <[Saved; 4]>::try_from(parts).ok());
        let Some([type_number, id, ties, Saved::Array(values)]) = parts else {
            return Err(BAD_ITEM);
        };
        let (type_number, id) = (number(&type_number)?, AnyId::from_bits(number(&id)?));
        let number = usize::try_from(type_number).map_err(|_| BAD_ITEM)?;
        let of_type = header.types.get(number).filter(|it| it.fields.len() == values.len());
        Ok(Self { number, of_type: of_type.ok_or(BAD_ITEM)?, id, ties, values })
    }
}

/// The actors that wait for one account's player, and what its client had been given.
#[derive(crate::Wire)]
pub(super) struct AccountItem {
    pub(super) key: String,
    pub(super) actors: Vec<AnyId>,
    pub(super) groups: Vec<u64>,
    pub(super) viewers: Vec<AnyId>,
}
