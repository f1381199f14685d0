//! The actors that a client runs ahead of the server, and why each of them is among those.

use std::collections::{BTreeMap, BTreeSet};

use super::Member;
use crate::schema::AnyId;

/// An actor's type and id. Members run in this order, type by type as a tick's methods do.
pub(crate) type MemberKey = (usize, AnyId);

#[derive(Default)]
pub(crate) struct PredictedSet {
    members: BTreeMap<MemberKey, Member>,
    /// Those that the game has named.
    named: BTreeSet<AnyId>,
    /// The tick until which each actor stays for having been touched.
    touched: BTreeMap<AnyId, u64>,
    /// Actors that may have a reason to join or to leave.
    candidates: Vec<AnyId>,
}

impl PredictedSet {
    pub(crate) fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    #[inline]
    pub(crate) fn get(&self, key: MemberKey) -> Option<&Member> {
        self.members.get(&key)
    }

    pub(crate) fn get_mut(&mut self, key: MemberKey) -> Option<&mut Member> {
        self.members.get_mut(&key)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Member> {
        self.members.values()
    }

    pub(crate) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Member> {
        self.members.values_mut()
    }

    pub(crate) fn insert(&mut self, key: MemberKey, member: Member) {
        self.members.insert(key, member);
    }

    pub(crate) fn remove(&mut self, key: MemberKey) -> Option<Member> {
        self.touched.remove(&key.1);
        self.members.remove(&key)
    }

    /// For an entity that has another type from now on.
    pub(crate) fn change_kind(&mut self, (old, id): MemberKey, kind: usize) {
        if let Some(mut member) = self.members.remove(&(old, id)) {
            member.forget_state();
            self.members.insert((kind, id), member);
        }
    }

    /// For an actor that has gone.
    pub(crate) fn forget(&mut self, key: MemberKey) {
        self.remove(key);
        self.named.remove(&key.1);
    }

    pub(crate) fn set_named(&mut self, id: AnyId, is_named: bool) {
        _ = if is_named { self.named.insert(id) } else { self.named.remove(&id) };
    }

    pub(crate) fn touch(&mut self, id: AnyId, until: u64) {
        let old = self.touched.entry(id).or_default();
        *old = until.max(*old);
    }

    /// Whether the game has named an actor, or predicted code has touched it lately.
    pub(crate) fn is_asked_for(&self, id: AnyId) -> bool {
        self.named.contains(&id) || self.touched.contains_key(&id)
    }

    pub(crate) fn has_touched(&self) -> bool {
        !self.touched.is_empty()
    }

    pub(crate) fn propose(&mut self, id: AnyId) {
        self.candidates.push(id);
    }

    /// The actors that were proposed, and those whose last touch has worn off by `tick`.
    pub(crate) fn take_candidates(&mut self, tick: u64) -> Vec<AnyId> {
        let worn_off = self.touched.extract_if(.., |_, until| *until <= tick);
        self.candidates.drain(..).chain(worn_off.map(|(id, _)| id)).collect()
    }
}
