//! The level actors that one client has unloaded.

use foldhash::{HashMap, HashSet};

use crate::schema::AnyId;

#[derive(Default)]
struct Tables {
    /// Only those that the server has, which bounds them.
    absent: HashSet<AnyId>,
    /// Where the answers end in the main stream, until they are known to have arrived.
    answers: HashMap<AnyId, u64>,
}

/// It takes no room for a client that unloads nothing.
#[derive(Default)]
pub(crate) struct Unloaded(Option<Box<Tables>>);

impl Unloaded {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.as_ref().is_none_or(|tables| tables.absent.is_empty())
    }

    pub(crate) fn contains(&self, id: AnyId) -> bool {
        self.0.as_ref().is_some_and(|tables| tables.absent.contains(&id))
    }

    pub(crate) fn insert(&mut self, id: AnyId) {
        self.0.get_or_insert_default().absent.insert(id);
    }

    /// Says whether it was there.
    pub(crate) fn remove(&mut self, id: AnyId) -> bool {
        self.0.as_mut().is_some_and(|tables| tables.absent.remove(&id))
    }

    pub(crate) fn note_answer(&mut self, id: AnyId, stream_end: u64) {
        self.0.get_or_insert_default().answers.insert(id, stream_end);
    }

    /// The position that the main stream must reach for the client to have the last answer about an actor.
    pub(crate) fn answer_end(&self, id: AnyId) -> Option<u64> {
        self.0.as_ref()?.answers.get(&id).copied()
    }

    pub(crate) fn forget_answers(&mut self, has_arrived: impl Fn(u64) -> bool) {
        if let Some(tables) = &mut self.0 {
            tables.answers.retain(|_, end| !has_arrived(*end));
        }
    }
}
