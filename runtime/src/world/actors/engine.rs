//! The engine that holds the values of a world's entities, and which of those have changed.

use std::any::Any;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::schema::AnyId;
use crate::state::{EntityKey, Store};

/// An engine's entities, as a server or a client reaches them.
pub trait Ecs: Store + Any {
    /// On a client: makes an entity without components, for one of the server's.
    fn spawn(&mut self, id: AnyId) -> EntityKey;

    /// On a client: none of the entities that it has made is wanted any more.
    fn clear(&mut self);
}

/// The places of an entity's components that may have changed since the last capture for all clients.
///
/// The last bit stands for all later places too, so that this fits in an entry. It is atomic because entities are
/// captured on several threads, though only one is at an entity at a time.
pub(crate) struct Touched(AtomicU32);

impl Touched {
    pub(super) fn all() -> Self {
        Self(AtomicU32::new(u32::MAX))
    }

    #[inline]
    pub(crate) fn insert(&mut self, place: usize) {
        *self.0.get_mut() |= 1 << place.min(31);
    }

    #[inline]
    pub(crate) fn places(&self) -> u64 {
        i64::from(self.0.load(Ordering::Relaxed).cast_signed()).cast_unsigned()
    }

    #[inline]
    pub(crate) fn clear(&self) {
        self.0.store(0, Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_place_that_was_touched_is_given() {
        for place in 0..64 {
            let mut touched = Touched::all();
            touched.clear();
            touched.insert(place);
            assert_eq!(touched.places(), if place < 31 { 1 << place } else { u64::MAX << 31 });
        }
    }
}
