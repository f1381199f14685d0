//! Numbers the points at which clients can be with an object, for the length of one send.

use super::client::Ticks;
use super::numbering::Numbering;
use crate::replication::{Timing, Visibility};
use crate::wire::Version;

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

/// Stands for a [`Visibility`] and a revision in one send, whichever client has it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct SharedVisibility(u32);

#[derive(Default)]
pub(super) struct Keys {
    keys: Numbering<Key>,
    visibilities: Numbering<(Visibility, Version)>,
}

impl Keys {
    pub(super) fn clear(&mut self) {
        self.keys.clear();
        self.visibilities.clear();
    }

    pub(super) fn len(&self) -> usize {
        self.keys.len()
    }

    /// The tick of the older baseline of a key, or of its only one. With none it is `u64::MAX`.
    #[inline]
    pub(super) fn oldest_tick(&self, id: KeyId) -> u64 {
        let Ticks { base, older } = self.keys.get(id.0).ticks;
        [older, base].into_iter().find(|tick| *tick != 0).unwrap_or(u64::MAX)
    }

    #[inline(never)]
    pub(super) fn share(&mut self, visibility: &Visibility, revision: Version) -> SharedVisibility {
        let hint = (visibility.fields as usize ^ revision.0 as usize) % 509;
        SharedVisibility(self.visibilities.number((*visibility, revision), hint))
    }

    #[inline(always)]
    pub(super) fn id_of(&mut self, key: Key) -> KeyId {
        let hint = key.ticks.base.wrapping_add(key.ticks.older.wrapping_mul(36)) as usize;
        KeyId(self.keys.number(key, hint.wrapping_add(key.visibility.0 as usize * 131)))
    }

    #[inline]
    pub(super) fn get(&self, id: KeyId) -> (&Key, &Visibility) {
        let key = self.keys.get(id.0);
        (key, &self.visibilities.get(key.visibility.0).0)
    }

    /// That of the clients that have a key.
    #[inline]
    pub(super) fn revision(&self, id: KeyId) -> Version {
        self.visibilities.get(self.keys.get(id.0).visibility.0).1
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use crate::schema::Role;

    pub(in super::super) fn id_of(keys: &mut Keys, base: u64) -> KeyId {
        let visibility = keys.share(&Visibility::blank(Role::None), Version::NEWEST);
        keys.id_of(Key { ticks: Ticks { base, older: 0 }, visibility, timing: Timing::RESTING })
    }
}
