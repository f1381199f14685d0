//! What happened to the world in one update, for engines that mirror it.

use super::Entry;
use crate::schema::AnyId;

/// One entry of the feed that `changes` gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Change {
    /// The actor appeared.
    Spawned(AnyId),
    /// The actor received state, was borrowed mutably, or was given another owner, base, instigator,
    /// role or settings. Given once an update, and not with `Spawned`. An actor that only moves
    /// with its base has not changed.
    Changed(AnyId),
    /// The actor went.
    Destroyed(AnyId),
}

#[derive(Default)]
pub(crate) struct Feed {
    published: Vec<Change>,
    gathering: Vec<Change>,
    updates: u64,
}

impl Feed {
    pub(crate) fn note_spawn(&mut self, entry: &mut Entry) {
        entry.fed_in = self.updates;
        self.gathering.push(Change::Spawned(entry.id));
    }

    #[inline]
    pub(crate) fn note_change(&mut self, entry: &mut Entry) {
        if std::mem::replace(&mut entry.fed_in, self.updates) != self.updates {
            self.gathering.push(Change::Changed(entry.id));
        }
    }

    pub(crate) fn note_end(&mut self, id: AnyId) {
        self.gathering.push(Change::Destroyed(id));
    }

    pub(crate) fn published(&self) -> &[Change] {
        &self.published
    }

    /// Ends an update.
    pub(crate) fn publish(&mut self) {
        std::mem::swap(&mut self.published, &mut self.gathering);
        self.gathering.clear();
        self.updates += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::world::actors::Actors;
    use crate::world::actors::tests::spawn;

    #[test]
    fn a_change_is_given_once_an_update_and_not_with_a_spawn() {
        let (mut actors, mut feed) = (Actors::default(), Feed::default());
        let slot = spawn(&mut actors, 0);
        let entry = &mut actors[slot];
        feed.publish();
        feed.note_spawn(entry);
        for expected in [Change::Spawned(entry.id), Change::Changed(entry.id)] {
            feed.note_change(entry);
            feed.note_change(entry);
            feed.publish();
            assert_eq!(feed.published(), [expected]);
        }
    }
}
