//! Turns a server's world, or one actor with what it owns, into the items of a save, and back.
//!
//! The items are CBOR values: a header, and then the timers, the actors and the accounts. The `save`
//! module has the file around them.

mod capture;
mod error;
mod format;
mod load;
mod restore;
mod selection;
mod ties;

pub use error::{Omission, SaveError};

pub(crate) use capture::{Image, capture_actor, capture_world};
pub(crate) use format::{
    ActorHeader, ActorItem, Header, Items, MAX_ITEM_BYTES, Scope, TimerItem, WorldHeader,
};
pub(crate) use restore::{restore_actor, restore_world};
