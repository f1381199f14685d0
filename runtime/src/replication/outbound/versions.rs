//! The captured states and the views that clients' records point to.

use std::ops::Index;

use foldhash::HashMap;

use crate::replication::update::View;
use crate::schema::{Codec, Erased};
use crate::world::Links;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct VersionId(u32);

pub(super) struct Version {
    pub(super) snapshot: Box<Erased>,
    pub(super) links: Links,
    pub(super) last_move: u64,
    kind: usize,
}

/// A version lives while it is current, in flight or somebody's baseline, so a delta never lacks
/// its base. The counts are plain integers because they change once per actor, client and send.
#[derive(Default)]
pub(super) struct Versions {
    versions: Vec<Version>,
    holders: Vec<u32>,
    /// By kind, so that a snapshot's allocation is used again.
    free: Vec<Vec<VersionId>>,
}

impl Versions {
    /// A new version with one holder: a copy of `from`, or of the type's default.
    pub(super) fn branch(
        &mut self,
        kind: usize,
        codec: &dyn Codec,
        from: Option<VersionId>,
    ) -> (VersionId, &mut Version) {
        self.free.resize_with(self.free.len().max(kind + 1), Vec::new);
        let id = self.free[kind].pop().unwrap_or_else(|| {
            let snapshot = codec.duplicate(codec.default_snapshot());
            self.versions.push(Version { snapshot, links: Links::default(), last_move: 0, kind });
            self.holders.push(0);
            VersionId(self.versions.len() as u32 - 1)
        });
        let (index, all) = (id.0 as usize, codec.layout().all);
        self.holders[index] = 1;
        match from.and_then(|from| self.versions.get_disjoint_mut([from.0 as usize, index]).ok()) {
            Some([from, new]) => codec.copy(&*from.snapshot, &mut *new.snapshot, all),
            None => codec.copy(codec.default_snapshot(), &mut *self.versions[index].snapshot, all),
        }
        (id, &mut self.versions[index])
    }

    #[inline]
    pub(super) fn hold(&mut self, id: VersionId) -> VersionId {
        self.holders[id.0 as usize] += 1;
        id
    }

    #[inline]
    pub(super) fn release(&mut self, id: VersionId) {
        let holders = &mut self.holders[id.0 as usize];
        *holders -= 1;
        if *holders == 0 {
            self.free[self.versions[id.0 as usize].kind].push(id);
        }
    }

    pub(super) fn total_holders(&self) -> usize {
        self.holders.iter().map(|holders| *holders as usize).sum()
    }
}

impl Index<VersionId> for Versions {
    type Output = Version;

    #[inline]
    fn index(&self, id: VersionId) -> &Version {
        &self.versions[id.0 as usize]
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct ViewId(u32);

/// Each distinct view once, so that records are small and compare views as numbers.
#[derive(Default)]
pub(super) struct Views {
    views: Vec<View>,
    ids: HashMap<View, ViewId>,
}

impl Views {
    pub(super) fn intern(&mut self, view: View) -> ViewId {
        *self.ids.entry(view).or_insert_with(|| {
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
