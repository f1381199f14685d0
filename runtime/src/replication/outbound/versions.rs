//! The captured states, the updates made of them, and the views that clients' records point to.

use std::num::NonZeroU32;
use std::ops::Index;

use foldhash::HashMap;

use crate::replication::update::View;
use crate::schema::Links;
use crate::state::Row;
use crate::state::StructCodec;
use crate::world::{Slot, grow};

/// A record has 24 bits for one.
const MAX_VIEWS: usize = 1 << 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct VersionId(u32);

pub(super) struct Version {
    pub(super) snapshot: Row,
    /// `None` for the default, which most actors have.
    pub(super) links: Option<Box<Links>>,
    pub(super) last_move: u64,
    holders: u32,
    slot: Slot,
    kind: u32,
}

impl Version {
    #[inline]
    pub(super) fn links(&self) -> &Links {
        self.links.as_deref().unwrap_or(&Links::NONE)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct SentId(NonZeroU32);

impl SentId {
    #[inline]
    pub(super) fn number(self) -> u32 {
        self.0.get()
    }
}

/// A version as some clients were sent it. It holds the version.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sent {
    pub(super) version: VersionId,
    pub(super) view: ViewId,
    pub(super) tick: u64,
}

/// A version lives while it is current, in flight or somebody's baseline, so a delta never lacks
/// its base. The counts are plain integers because they change once per actor, client and send.
#[derive(Default)]
pub(super) struct Versions {
    versions: Vec<Version>,
    /// By slot, a free version that was that actor's, and so has most of its values.
    spares: Vec<Option<VersionId>>,
    /// By kind, so that a snapshot's allocation is used again.
    free: Vec<Vec<VersionId>>,
    /// Both by [`SentId`], so the first is unused.
    sent: Vec<Sent>,
    sent_holders: Vec<u32>,
    free_sent: Vec<SentId>,
    unheld: Vec<SentId>,
}

impl Versions {
    pub(super) fn make_room(&mut self, slots: usize, kinds: usize) {
        self.spares.resize(slots, None);
        self.free.resize_with(kinds, Vec::new);
    }

    /// A version with one holder and any values, beside `from`.
    #[inline]
    pub(super) fn branch<'a>(
        &'a mut self,
        slot: Slot,
        kind: usize,
        codec: &'a StructCodec,
        from: Option<VersionId>,
    ) -> (VersionId, &'a mut Version, Option<&'a Version>) {
        let mut spare = self.spares[slot.0 as usize].take();
        // The slot may have had an actor of another kind.
        if let Some(foreign) = spare.take_if(|spare| self[*spare].kind as usize != kind) {
            let kind = self[foreign].kind as usize;
            self.free[kind].push(foreign);
        }
        let id = spare.or_else(|| self.free[kind].pop()).unwrap_or_else(|| {
            let snapshot = codec.default_row().clone();
            grow(&mut self.versions);
            self.versions.push(Version {
                snapshot,
                links: None,
                last_move: 0,
                holders: 0,
                slot,
                kind: kind as u32,
            });
            VersionId(self.versions.len() as u32 - 1)
        });
        let (version, old) = match from {
            None => (&mut self.versions[id.0 as usize], None),
            Some(from) => {
                let both = self.versions.get_disjoint_mut([id.0 as usize, from.0 as usize]);
                let [version, old] = both.expect("a version that is held is not free");
                (version, Some(&*old))
            }
        };
        (version.holders, version.slot) = (1, slot);
        (id, version, old)
    }

    #[inline]
    pub(super) fn hold(&mut self, id: VersionId) -> VersionId {
        self.versions[id.0 as usize].holders += 1;
        id
    }

    #[inline]
    pub(super) fn release(&mut self, id: VersionId) {
        let version = &mut self.versions[id.0 as usize];
        version.holders -= 1;
        if version.holders == 0 {
            match self.spares.get_mut(version.slot.0 as usize) {
                Some(spare @ None) => *spare = Some(id),
                _ => self.free[version.kind as usize].push(id),
            }
        }
    }

    /// A new update with one holder.
    #[inline]
    pub(super) fn send(&mut self, sent: Sent) -> SentId {
        self.hold(sent.version);
        let id = self.free_sent.pop().unwrap_or_else(|| {
            let index = NonZeroU32::MIN.saturating_add(self.sent.len().saturating_sub(1) as u32);
            self.sent.resize(index.get() as usize + 1, sent);
            self.sent_holders.resize(self.sent.len(), 0);
            SentId(index)
        });
        (self.sent[id.0.get() as usize], self.sent_holders[id.0.get() as usize]) = (sent, 1);
        id
    }

    #[inline]
    pub(super) fn hold_sent(&mut self, id: SentId) -> SentId {
        self.sent_holders[id.0.get() as usize] += 1;
        id
    }

    #[inline]
    pub(super) fn release_sent(&mut self, id: SentId) {
        let holders = &mut self.sent_holders[id.0.get() as usize];
        *holders -= 1;
        // Which client is the last is anyone's guess, so there is no branch on it.
        let is_held = *holders > 0;
        self.unheld.push(id);
        self.unheld.truncate(self.unheld.len() - usize::from(is_held));
    }

    /// Frees the updates that nobody holds any more.
    pub(super) fn collect(&mut self) {
        for index in 0..self.unheld.len() {
            self.release(self[self.unheld[index]].version);
        }
        self.free_sent.append(&mut self.unheld);
    }

    /// The holds on versions and updates, other than those of the updates on their versions.
    pub(super) fn total_holders(&self) -> usize {
        let on_versions: usize = self.versions.iter().map(|version| version.holders as usize).sum();
        on_versions + self.sent_holders.iter().map(|holders| *holders as usize).sum::<usize>()
            - self.sent_holders.iter().filter(|holders| **holders > 0).count()
    }
}

impl Index<VersionId> for Versions {
    type Output = Version;

    #[inline]
    fn index(&self, id: VersionId) -> &Version {
        &self.versions[id.0 as usize]
    }
}

impl Index<SentId> for Versions {
    type Output = Sent;

    #[inline]
    fn index(&self, id: SentId) -> &Sent {
        &self.sent[id.0.get() as usize]
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct ViewId(pub(super) u32);

/// Each distinct view once, so that records are small and compare views as numbers.
#[derive(Default)]
pub(super) struct Views {
    views: Vec<View>,
    ids: HashMap<View, ViewId>,
}

impl Views {
    pub(super) fn intern(&mut self, view: View) -> ViewId {
        *self.ids.entry(view).or_insert_with(|| {
            assert!(
                self.views.len() < MAX_VIEWS,
                "conditions have had over {MAX_VIEWS} distinct outcomes"
            );
            self.views.push(view);
            ViewId(self.views.len() as u32 - 1)
        })
    }
}

impl Index<ViewId> for Views {
    type Output = View;

    #[inline]
    fn index(&self, id: ViewId) -> &View {
        &self.views[id.0 as usize]
    }
}
