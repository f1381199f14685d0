//! What only a client's world has.

mod control;
pub(crate) mod copies;
mod departed;
mod local_writes;
pub(crate) mod owner_writes;

pub(crate) use control::Control;

use departed::Departed;
use local_writes::LocalWrites;

use super::Entry;
use super::resources::Events;
use crate::schema::{AnyId, ClientId};

#[derive(Default)]
pub(crate) struct ClientSide {
    /// `None` until the server has admitted it.
    id: Option<ClientId>,
    /// The connection has ended.
    is_cut_off: bool,
    control: Control,
    events: Events,
    departed: Departed,
    /// Only a client in the simulator has these.
    local_writes: Option<Box<LocalWrites>>,
    /// Owned actors whose `from = owner` fields may have been written.
    borrowed: Vec<AnyId>,
    /// Actors whose view may need another kind of track.
    stale_views: Vec<AnyId>,
    /// Actors whose view is to be forgotten.
    ended_views: Vec<AnyId>,
}

impl ClientSide {
    pub(crate) fn id(&self) -> Option<ClientId> {
        self.id
    }

    pub(crate) fn is_cut_off(&self) -> bool {
        self.is_cut_off
    }

    pub(crate) fn control(&self) -> Control {
        self.control
    }

    pub(crate) fn set_control(&mut self, control: Control) {
        self.control = control;
    }

    pub(crate) fn events_mut(&mut self) -> &mut Events {
        &mut self.events
    }

    pub(crate) fn departed(&self) -> &Departed {
        &self.departed
    }

    pub(super) fn departed_mut(&mut self) -> &mut Departed {
        &mut self.departed
    }

    /// Starts the record that the simulator needs.
    pub(crate) fn track_local_writes(&mut self) {
        self.local_writes = Some(Box::default());
    }

    pub(crate) fn local_writes(&self) -> Option<&LocalWrites> {
        self.local_writes.as_deref()
    }

    pub(super) fn local_writes_mut(&mut self) -> Option<&mut LocalWrites> {
        self.local_writes.as_deref_mut()
    }

    pub(super) fn note_borrow(&mut self, entry: &mut Entry) {
        if !std::mem::replace(&mut entry.may_have_writes, true) {
            self.borrowed.push(entry.id);
        }
    }

    pub(super) fn note_stale_view(&mut self, id: AnyId) {
        self.stale_views.push(id);
    }

    pub(super) fn note_ended_view(&mut self, id: AnyId) {
        self.ended_views.push(id);
    }

    pub(crate) fn take_stale_views(&mut self) -> Vec<AnyId> {
        std::mem::take(&mut self.stale_views)
    }

    pub(crate) fn drain_ended_views(&mut self) -> impl Iterator<Item = AnyId> {
        self.ended_views.drain(..)
    }
}
