//! One stay of one of the server's actors on this client.

use std::ops::{Index, IndexMut};

use super::history::Version;
use super::written::Written;
use crate::replication::message::{Ending, Need};
use crate::replication::update::{Frame, Handle, Identity, Timing};
use crate::schema::FieldMask;
use crate::state::Row;
use crate::wire::Malformed;
use crate::world::{Slot, World};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key(usize);

/// The fields that travel apart from the updates.
pub(super) struct Annex {
    pub(super) kind: usize,
    pub(super) snapshot: Row,
    pub(super) fields: FieldMask,
    pub(super) tick: u64,
}

/// What has been written into the actor.
#[repr(C)]
pub(super) struct Applied {
    /// The server's last word on each field, which the client's own writes do not disturb.
    pub(super) snapshot: Row,
    pub(super) tick: u64,
    pub(super) slot: Slot,
    pub(super) timing: Timing,
    /// An update that keeps the frame can be written as soon as it is decoded.
    pub(super) is_direct: bool,
    pub(super) last_move: u64,
    pub(super) frame: Frame,
}

#[derive(Default)]
pub(super) struct Replica {
    pub(super) identity: Option<Identity>,
    /// While updates can come for it.
    pub(super) handle: Option<Handle>,
    /// The newest state, until it has been applied.
    pub(super) newest: Option<Box<Version>>,
    /// Fields that earlier states had and the newest lacks, while none could be applied. The
    /// server takes them for delivered, and sends `initial` ones only once.
    pub(super) leftovers: Vec<(Row, FieldMask)>,
    pub(super) annex: Option<Box<Annex>>,
    pub(super) applied: Option<Applied>,
    pub(super) written: Option<Box<Written>>,
    pub(super) corrections: u64,
    pub(super) is_fresh: bool,
    /// The actor left and came back, and its second stay arrived first.
    pub(super) is_superseded: bool,
    /// Known as soon as the message comes; acted on in its turn.
    pub(super) ending: Option<Ending>,
}

impl Replica {
    /// Keeps a decoded state, unless a newer one has already come.
    pub(super) fn offer(&mut self, identity: Identity, version: Version) -> Result<(), Malformed> {
        let annex_is_foreign = self.annex.as_ref().is_some_and(|annex| annex.kind != identity.kind);
        if *self.identity.get_or_insert(identity) != identity || annex_is_foreign {
            return Err(Malformed("one handle names two actors"));
        }
        if self.newest_tick() > version.tick {
            return Ok(());
        }
        let fields = version.frame.view.fields;
        if let Some(old) = self.newest.replace(Box::new(version)).filter(|_| self.applied.is_none())
        {
            self.leftovers.push((old.snapshot, old.frame.view.carried()));
            self.leftovers.iter_mut().for_each(|(_, left)| *left &= !fields);
            self.leftovers.retain(|(_, left)| *left != 0);
        }
        Ok(())
    }

    pub(super) fn newest_tick(&self) -> u64 {
        let applied = self.applied.as_ref().map_or(0, |applied| applied.tick);
        self.newest.as_ref().map_or(applied, |newest| newest.tick)
    }

    pub(super) fn satisfies(&self, need: Need) -> bool {
        let Some(applied) = &self.applied else { return self.is_superseded };
        // A closing update brings the annexed fields with the others.
        let annex_tick = self.annex.as_ref().map_or(0, |annex| annex.tick);
        let has_annex = annex_tick >= need.annex_tick && applied.frame.view.annexed != 0;
        let is_whole = applied.frame.view.annexed == 0 && applied.tick >= need.annex_tick;
        applied.tick >= need.tick && (has_annex || is_whole)
    }

    /// The actor, unless the client or a change of level has destroyed it.
    #[inline]
    pub(super) fn slot(&self, world: &World) -> Option<Slot> {
        let (slot, id) = (self.applied.as_ref()?.slot, self.identity?.id);
        Some(slot).filter(|slot| world.entries[*slot].id == id && !world.entries[*slot].is_gone())
    }
}

#[derive(Default)]
pub(super) struct Replicas {
    replicas: Vec<Replica>,
    free: Vec<Key>,
}

impl Replicas {
    pub(super) fn add(&mut self) -> Key {
        self.free.pop().unwrap_or_else(|| {
            self.replicas.push(Replica::default());
            Key(self.replicas.len() - 1)
        })
    }

    pub(super) fn remove(&mut self, key: Key) -> Replica {
        self.free.push(key);
        std::mem::take(&mut self[key])
    }
}

impl Index<Key> for Replicas {
    type Output = Replica;

    #[inline]
    fn index(&self, key: Key) -> &Replica {
        &self.replicas[key.0]
    }
}

impl IndexMut<Key> for Replicas {
    #[inline]
    fn index_mut(&mut self, key: Key) -> &mut Replica {
        &mut self.replicas[key.0]
    }
}
