//! Takes a level actor's copy back from a game that unloads it.
//!
//! What the server sends until it hears of that leaves out the values with which the actor was placed, and
//! the game may place it with others. So no stay begins until the answer, and those that have ended by then
//! never do.

use super::{CopyKey, Message, Need, Receiver};
use crate::replication::Catalogue;
use crate::schema::AnyId;

impl Receiver {
    /// Has an actor's state wait for the game again, and returns the copy that the actor belonged to.
    pub(crate) fn take_back(&mut self, game: &impl Catalogue, id: AnyId) -> Option<CopyKey> {
        let key = self.holders.remove(&id)?;
        self.catch_up(game, key);
        if let Some(handle) = self.copies[key].handle() {
            self.updates.slot_mut(handle).direct = None;
        }
        self.copies[key].take_back();
        self.copies.freshen(key);
        Some(key)
    }

    /// For an unloading of which the server will be told.
    pub(crate) fn await_answer(&mut self, id: AnyId) {
        self.placed.await_answer(id);
    }

    /// For one of which it will not.
    pub(crate) fn forget_placed(&mut self, id: AnyId) {
        self.placed.remove(id);
    }

    /// Whether the server has yet to answer an unloading of the actor.
    pub(crate) fn is_unloading(&self, id: AnyId) -> bool {
        self.placed.is_unloading(id)
    }

    /// This does not wait for its turn, because oversized fields that follow it build on the new values.
    pub(super) fn read_answer(&mut self, id: AnyId) {
        if !self.placed.answer(id) {
            return self.queue.push(Message::Unloaded(id), Need::default());
        }
        for key in self.queue.closing() {
            if self.copies[key].identity().is_some_and(|identity| identity.id == id) {
                self.copies[key].abandon();
            }
        }
    }

    /// Whether calls on a copy are to be dropped.
    pub(crate) fn is_abandoned(&self, key: CopyKey) -> bool {
        self.copies[key].is_abandoned()
    }

    /// The message that waits for [`Self::awaited`], for a game that will not wait.
    pub(crate) fn skip_message(&mut self) -> Option<Message> {
        self.queue.pop_unready()
    }
}
