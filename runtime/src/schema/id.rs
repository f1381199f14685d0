//! The names of actors and clients.

use std::cmp::Ordering;
use std::fmt::{self, Debug, Display};
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;

use super::renumbering::renumbered;
use crate::wire::{
    BitReader, BitWriter, Capture, Exact, Loader, Malformed, Mismatch, Rule, Saved, Saver, Shape,
    Value, Wire, short_type_name, tag,
};

const ORIGIN_BITS: u32 = 2;
const ID_ORDER: u32 = 8;
/// The parts of a predicted id. The client's number has the rest.
const SPAWN_BITS: u32 = 6;
const SERIAL_BITS: u32 = 31;
/// From this number on, which restarts reach, a client's takes bits from the serial.
const FIRST_LATE_CLIENT: u64 = 1 << 24;
const LATE_SERIAL_BITS: u32 = 24;
const LATE_FLAG: u64 = 1 << (u64::BITS - ORIGIN_BITS - SPAWN_BITS - 1);
/// The most spawns of one move that are predicted.
pub(crate) const MAX_PREDICTED_SPAWNS: u8 = 1 << SPAWN_BITS;

/// Who chose an id. Each has numbers of its own, so that they never collide.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Server,
    Level,
    Client,
    /// A move, which gives the same on its client and on the server.
    Move,
}

/// The type that an id says its actor has, if it came from an [`Id`].
struct Claim(Option<fn() -> &'static str>);

/// Names an actor of any type. `downcast` on a server, client or context gives an [`Id`] back.
///
/// One that was made from an `Id<A>` still names only an `A`. Ids are compared, hashed and sent by
/// their number alone.
// A client can put any number in an `Id<A>`, even that of an actor which is yet to be spawned. So
// the type is checked where the id is used, and must outlast the conversion.
#[derive(Clone, Copy)]
pub struct AnyId(pub(crate) u64, &'static Claim);

impl AnyId {
    /// Actors are numbered from 1.
    pub(crate) const NOBODY: Self = Self::from_bits(0);
    /// An id has no room for a higher one.
    pub(crate) const MAX_LEVEL_EPOCH: u32 = u32::MAX >> ORIGIN_BITS;

    pub(crate) const fn from_bits(bits: u64) -> Self {
        Self(bits, &Claim(None))
    }

    /// Whether it may name an actor of the type with this `std::any::type_name`.
    #[inline]
    pub(crate) fn suits(self, type_name: &str) -> bool {
        self.1.0.is_none_or(|claimed| claimed() == type_name)
    }

    /// The id of the actor that the same move spawns `places` later.
    pub(crate) fn later_spawn(self, places: u32) -> Self {
        Self::from_bits(self.0.wrapping_add(u64::from(places) << ORIGIN_BITS))
    }

    pub(crate) fn new(origin: Origin, number: u64) -> Self {
        Self::from_bits(number << ORIGIN_BITS | origin as u64)
    }

    /// The id of the actor placed under `key` in the server's `epoch`th level.
    pub(crate) fn placed(epoch: u32, key: u32) -> Self {
        Self::new(Origin::Level, u64::from(epoch) << u32::BITS | u64::from(key))
    }

    /// The id of the `index`th actor that a client's move spawns, unless a number is too large.
    pub(crate) fn predicted(client: ClientId, serial: u64, index: u8) -> Option<Self> {
        let (flag, serial_bits) = match client.0 < FIRST_LATE_CLIENT {
            true => (0, SERIAL_BITS),
            false => (LATE_FLAG, LATE_SERIAL_BITS),
        };
        let fits = client.0 < LATE_FLAG >> serial_bits
            && serial >> serial_bits == 0
            && index < MAX_PREDICTED_SPAWNS;
        let number = (flag | client.0 << serial_bits | serial) << SPAWN_BITS | u64::from(index);
        fits.then(|| Self::new(Origin::Move, number))
    }

    pub(crate) fn origin(self) -> Origin {
        match self.0 % (1 << ORIGIN_BITS) {
            0 => Origin::Server,
            1 => Origin::Level,
            2 => Origin::Client,
            _ => Origin::Move,
        }
    }

    pub(crate) fn number(self) -> u64 {
        self.0 >> ORIGIN_BITS
    }

    pub(crate) fn level_epoch(self) -> u32 {
        (self.number() >> u32::BITS) as u32
    }

    pub(crate) fn level_key(self) -> u32 {
        self.number() as u32
    }

    pub(crate) fn write_to(self, writer: &mut BitWriter) {
        writer.write_golomb(self.0, ID_ORDER);
    }

    pub(crate) fn read_from(reader: &mut BitReader) -> Result<Self, Malformed> {
        reader.read_golomb(ID_ORDER).map(Self::from_bits)
    }
}

impl Display for AnyId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.origin() {
            Origin::Server => write!(f, "#{}", self.number()),
            Origin::Level => write!(f, "#level{}.{}", self.level_epoch(), self.level_key()),
            Origin::Client => write!(f, "#local{}", self.number()),
            Origin::Move => {
                let (of_move, index) =
                    (self.number() >> SPAWN_BITS, self.number() % (1 << SPAWN_BITS));
                let serial_bits = if of_move < LATE_FLAG { SERIAL_BITS } else { LATE_SERIAL_BITS };
                let (client, serial) =
                    ((of_move % LATE_FLAG) >> serial_bits, of_move % (1 << serial_bits));
                write!(f, "#move{client}.{serial}.{index}")
            }
        }
    }
}

/// An [`AnyId`] as serde has it.
#[derive(serde::Serialize, serde::Deserialize)]
#[serde(rename = "AnyId")]
struct Stored(u64);

impl serde::Serialize for AnyId {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Stored(self.0).serialize(serializer)
    }
}

impl<'de> serde::Deserialize<'de> for AnyId {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Stored::deserialize(deserializer).map(|Stored(bits)| Self::from_bits(renumbered(bits)))
    }
}

impl Debug for AnyId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

/// Names an actor of type `A`, with the same value on every machine.
///
/// An id is never used twice, so a stale one finds nothing. It has no `Default`: a field that may
/// name nobody is an `Option<Id<A>>`. One that a client has made from the number of another type's
/// actor names nothing. With serde it is a number, which names the same actor in a restored world.
pub struct Id<A>(u64, PhantomData<fn() -> A>);

impl<A> Id<A> {
    pub(crate) fn new(id: AnyId) -> Self {
        Self(id.0, PhantomData)
    }

    /// For code that checks the type itself.
    #[inline]
    pub(crate) fn unchecked(self) -> AnyId {
        AnyId::from_bits(self.0)
    }

    /// The same id without its type.
    pub fn any(self) -> AnyId {
        AnyId(self.0, const { &Claim(Some(std::any::type_name::<A>)) })
    }
}

impl<A> From<Id<A>> for AnyId {
    fn from(id: Id<A>) -> Self {
        id.any()
    }
}

impl<A> Display for Id<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(&self.unchecked(), f)
    }
}

impl<A> serde::Serialize for Id<A> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.unchecked().serialize(serializer)
    }
}

impl<'de, A> serde::Deserialize<'de> for Id<A> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        AnyId::deserialize(deserializer).map(Self::new)
    }
}

impl<A> Clone for Id<A> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<A> Copy for Id<A> {}

macro_rules! compared_by_number {
    ($([$($generics:tt)*] $type:ty),*) => {$(
        impl<$($generics)*> PartialEq for $type {
            #[inline]
            fn eq(&self, other: &Self) -> bool {
                self.0 == other.0
            }
        }

        impl<$($generics)*> Eq for $type {}

        impl<$($generics)*> PartialOrd for $type {
            #[inline]
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                Some(self.cmp(other))
            }
        }

        impl<$($generics)*> Ord for $type {
            #[inline]
            fn cmp(&self, other: &Self) -> Ordering {
                self.0.cmp(&other.0)
            }
        }

        impl<$($generics)*> Hash for $type {
            #[inline]
            fn hash<H: Hasher>(&self, state: &mut H) {
                self.0.hash(state);
            }
        }
    )*};
}

compared_by_number!([] AnyId, [A] Id<A>);

impl<A> Debug for Id<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", short_type_name::<A>(), self.unchecked())
    }
}

/// Names one connection to a server. It is never used twice.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize,
)]
pub struct ClientId(pub(crate) u64);

impl ClientId {
    /// The all-seeing client that a server records.
    pub(crate) const OBSERVER: Self = Self(u64::MAX);
}

impl Display for ClientId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "client {}", self.0)
    }
}

macro_rules! wire_as_number {
    ($([$($generics:tt)*] $type:ty, $is_actor:literal, $into:expr, $from:expr;)*) => {$(
        impl<$($generics)*> Wire for $type {
            type Repr = u64;

            fn show(_: Rule<Exact>, value: &Self) -> Value {
                let number = $into(*value);
                Value::Text(if $is_actor { AnyId::from_bits(number).to_string() } else { ClientId(number).to_string() })
            }

            #[inline]
            fn write_saved(_: Rule<Exact>, id: &Self, saver: &mut Saver) {
                let tag = if $is_actor { tag::ACTOR } else { tag::CLIENT };
                saver.tagged(tag, |saver| saver.unsigned($into(*id)));
            }

            fn read_saved(_: Rule<Exact>, saved: &Saved, loader: &mut Loader) -> Result<Self, Mismatch> {
                let number = match $is_actor {
                    true => renumbered(loader.tagged_number::<Self>(saved, tag::ACTOR)?),
                    false => loader.tagged_number::<Self>(saved, tag::CLIENT)?,
                };
                Ok($from(number))
            }

            fn describe(_: Rule<Exact>, shape: &mut Shape) {
                shape.scalar(short_type_name::<Self>());
            }

            fn capture(_: Rule<Exact>, id: &Self, _: &mut Capture) -> u64 {
                $into(*id)
            }

            fn restore(_: Rule<Exact>, number: &u64) -> Result<Self, Malformed> {
                Ok($from(*number))
            }

            fn write(_: Rule<Exact>, number: &u64, writer: &mut BitWriter) {
                writer.write_golomb(*number, ID_ORDER);
            }

            fn read(_: Rule<Exact>, reader: &mut BitReader) -> Result<u64, Malformed> {
                reader.read_golomb(ID_ORDER)
            }

            fn references(number: &u64, found: &mut dyn FnMut(u64)) {
                if $is_actor {
                    found(*number);
                }
            }
        }
    )*};
}

wire_as_number! {
    [] AnyId, true, |id: AnyId| id.0, AnyId::from_bits;
    [A: 'static] Id<A>, true, |id: Id<A>| id.0, |number| Id(number, PhantomData);
    [] ClientId, false, |id: ClientId| id.0, ClientId;
}
