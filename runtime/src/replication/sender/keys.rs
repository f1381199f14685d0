//! Numbers the points at which clients can be with an object, for the length of one send.

use foldhash::HashMap;

use super::client::Ticks;
use crate::replication::{Timing, Visibility};

/// All that an update depends on in one send, besides its object.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub(super) ticks: Ticks,
    pub(super) visibility: SharedVisibility,
    pub(super) timing: Timing,
}

/// Stands for a [`Key`] in one send. They count from zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct KeyId(pub(super) u32);

/// Stands for a [`Visibility`] in one send, whichever client has it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct SharedVisibility(u32);

#[derive(Default)]
pub(super) struct Keys {
    ids: HashMap<Key, KeyId>,
    keys: Vec<Key>,
    visibility_ids: HashMap<Visibility, SharedVisibility>,
    visibilities: Vec<Visibility>,
}

impl Keys {
    pub(super) fn clear(&mut self) {
        self.ids.clear();
        self.keys.clear();
        self.visibility_ids.clear();
        self.visibilities.clear();
    }

    pub(super) fn len(&self) -> usize {
        self.keys.len()
    }

    /// The tick of the older baseline of a key, or of its only one. With none it is `u64::MAX`.
    #[inline]
    pub(super) fn oldest_tick(&self, id: KeyId) -> u64 {
        let Ticks { base, older } = self.keys[id.0 as usize].ticks;
        [older, base].into_iter().find(|tick| *tick != 0).unwrap_or(u64::MAX)
    }

    pub(super) fn share(&mut self, visibility: &Visibility) -> SharedVisibility {
        *self.visibility_ids.entry(*visibility).or_insert_with(|| {
            self.visibilities.push(*visibility);
            SharedVisibility(self.visibilities.len() as u32 - 1)
        })
    }

    #[inline]
    pub(super) fn id_of(&mut self, key: Key) -> KeyId {
        *self.ids.entry(key).or_insert_with(|| {
            self.keys.push(key);
            KeyId(self.keys.len() as u32 - 1)
        })
    }

    #[inline]
    pub(super) fn get(&self, id: KeyId) -> (&Key, &Visibility) {
        let key = &self.keys[id.0 as usize];
        (key, &self.visibilities[key.visibility.0 as usize])
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use crate::schema::Role;

    pub(in super::super) fn id_of(keys: &mut Keys, base: u64) -> KeyId {
        let visibility = keys.share(&Visibility::blank(Role::None));
        keys.id_of(Key { ticks: Ticks { base, older: 0 }, visibility, timing: Timing::RESTING })
    }
}
