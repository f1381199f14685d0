//! The admitted clients, with their groups and viewers.

use std::collections::BTreeMap;
use std::ops::Index;

use crate::schema::{AnyId, ClientId, Dialect};
use crate::wire::Version;

/// A client's place in the server's tables. Indices are reused; ids are not.
pub(crate) type ClientIndex = u16;

pub(crate) struct Member {
    pub(crate) id: ClientId,
    pub(crate) dialect: Dialect,
    pub(crate) groups: Vec<u64>,
    /// The objects that it looks through.
    pub(crate) viewers: Vec<AnyId>,
    /// The last of its moves that was run or dropped.
    pub(crate) last_move: u64,
    /// The last level that it has said it has loaded.
    pub(crate) loaded_epoch: Option<u32>,
}

impl Member {
    pub(crate) fn is_observer(&self) -> bool {
        self.id == ClientId::OBSERVER
    }
}

#[derive(Default)]
pub(crate) struct Members {
    by_index: Vec<Option<Member>>,
    indices: BTreeMap<ClientId, ClientIndex>,
    /// Those whose groups, viewers or unloaded actors have changed since the rules were last applied.
    changed: Vec<ClientIndex>,
    older_count: usize,
}

impl Members {
    /// The game's own, without the observer.
    pub(crate) fn clients(&self) -> impl Iterator<Item = ClientId> {
        self.indices.range(..ClientId::OBSERVER).map(|(client, _)| *client)
    }

    /// Everybody's, the observer's included, oldest first.
    pub(crate) fn indices(&self) -> impl Iterator<Item = ClientIndex> {
        self.indices.values().copied()
    }

    /// The members of each group that has any.
    pub(crate) fn by_group(&self) -> BTreeMap<u64, Vec<ClientIndex>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for index in self.indices() {
            for group in &self[index].groups {
                groups.entry(*group).or_default().push(index);
            }
        }
        groups
    }

    pub(crate) fn count(&self) -> usize {
        self.indices.len() - usize::from(self.indices.contains_key(&ClientId::OBSERVER))
    }

    /// Whether any has the types of an older version of the game.
    #[inline]
    pub(crate) fn has_older(&self) -> bool {
        self.older_count > 0
    }

    /// Gives a client the lowest free index.
    pub(crate) fn admit(&mut self, id: ClientId, dialect: Dialect) -> ClientIndex {
        self.older_count += usize::from(dialect.revision() != Version::NEWEST);
        let index = self.by_index.iter().position(Option::is_none).unwrap_or_else(|| {
            self.by_index.push(None);
            self.by_index.len() - 1
        });
        self.by_index[index] = Some(Member {
            id,
            dialect,
            groups: Vec::new(),
            viewers: Vec::new(),
            last_move: 0,
            loaded_epoch: None,
        });
        let index = index as ClientIndex;
        self.indices.insert(id, index);
        self.changed.push(index);
        index
    }

    pub(crate) fn remove(&mut self, client: ClientId) {
        if let Some(index) = self.indices.remove(&client) {
            self.older_count -= usize::from(self[index].dialect.revision() != Version::NEWEST);
            self.by_index[usize::from(index)] = None;
            self.changed.retain(|other| *other != index);
        }
    }

    /// The game may pass on any id that a client has made up, so this never finds the observer.
    pub(crate) fn index_of(&self, client: ClientId) -> Option<ClientIndex> {
        self.recipient_index(client).filter(|_| client != ClientId::OBSERVER)
    }

    pub(crate) fn recipient_index(&self, client: ClientId) -> Option<ClientIndex> {
        self.indices.get(&client).copied()
    }

    pub(crate) fn note_move(&mut self, index: ClientIndex, serial: u64) {
        if let Some(member) = &mut self.by_index[usize::from(index)] {
            member.last_move = serial;
        }
    }

    /// Changes a client's groups, viewers or level.
    pub(crate) fn edit(&mut self, index: ClientIndex, edit: impl FnOnce(&mut Member)) {
        let Some(member) = &mut self.by_index[usize::from(index)] else { return };
        let (groups, viewers) = (member.groups.clone(), member.viewers.clone());
        edit(member);
        if groups != member.groups || viewers != member.viewers {
            self.note_changed(index);
        }
    }

    /// Has all that a client has or may get judged again.
    pub(crate) fn note_changed(&mut self, index: ClientIndex) {
        if !self.changed.contains(&index) {
            self.changed.push(index);
        }
    }

    pub(crate) fn changed(&self) -> &[ClientIndex] {
        &self.changed
    }

    pub(crate) fn take_changed(&mut self) -> Vec<ClientIndex> {
        std::mem::take(&mut self.changed)
    }
}

impl Index<ClientIndex> for Members {
    type Output = Member;

    #[inline]
    fn index(&self, index: ClientIndex) -> &Member {
        let member = self.by_index[usize::from(index)].as_ref();
        member.expect("an index is forgotten when its client leaves")
    }
}
