//! Follows where a client has its attached level actors, for key frames.
//!
//! A client that is no longer sent one turns its offset into a place in the world. A key frame must have
//! that place, since the base may have moved or gone by then.

use std::collections::BTreeMap;

use super::client::ClientState;
use crate::interest::{Rules, Slot};
use crate::schema::{AnyId, Origin, Pose};

struct Rider {
    base: AnyId,
    /// Where the server had the base when the client last did. The client's copy may have been behind.
    origin: Option<Pose>,
}

#[derive(Default)]
pub(super) struct Riders(BTreeMap<AnyId, Rider>);

impl Riders {
    /// For each state of a level actor that the client is sent.
    pub(super) fn note_sent(&mut self, id: AnyId, base: Option<AnyId>) {
        match base {
            None => _ = self.0.remove(&id),
            Some(base) if self.0.get(&id).is_some_and(|rider| rider.base == base) => {}
            Some(base) => _ = self.0.insert(id, Rider { base, origin: None }),
        }
    }

    /// Comes after each send. Gives `leave` each rider that the client has just lost, with its origin.
    pub(super) fn follow(
        &mut self,
        game: &impl Rules,
        client: &ClientState,
        mut leave: impl FnMut(Slot, Pose),
    ) {
        let is_held = |slot: &Slot| {
            let handle = game.watchers().handle_of(*slot, client.index);
            handle.is_some_and(|handle| !client.pending.unsent().contains(handle))
        };
        self.0.retain(|id, Rider { base, origin }| {
            let Some(slot) = game.find(*id) else { return false };
            // A client has a level actor even if it is never sent it.
            let is_loaded = origin.is_none() && base.origin() == Origin::Level;
            if let Some(base) = game.find(*base).filter(|base| is_loaded || is_held(base)) {
                *origin = Some(game.pose(base));
            }
            if let Some(origin) = origin.filter(|_| !is_held(&slot)) {
                leave(slot, origin);
            }
            is_held(&slot)
        });
    }
}
