//! Follows which level actors each end has placed and unloaded.
//!
//! A level actor's updates leave out what both ends have loaded alike. So when a client unloads one, its
//! stay is closed, and the answer marks where the stays end that build on the old values. When the
//! server unloads one, it keeps what each client has of it, to compare with the next under that key.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::assess::showable_fields;
use super::client::ClientState;
use super::clients::Clients;
use super::review::close;
use super::sources::{Loaded, Sources};
use crate::channel::Lane;
use crate::interest::{ClientIndex, Slot};
use crate::replication::{Down, Ending, Host, Outgoing, Placed, Placement};
use crate::schema::{AnyId, FieldMask, Origin};
use crate::wire::{BitReader, Malformed};

#[derive(Default)]
pub(super) struct Levels {
    /// How many values of [`Loaded::index`] there have been, and those that are free again.
    index_count: u32,
    free_indices: Vec<u32>,
    /// What clients have unloaded since the last send, with the slot that each had then. Only a send can
    /// close a handle.
    unanswered: BTreeMap<ClientIndex, Vec<(AnyId, Option<Slot>)>>,
    /// The slots of the actors that the server unloaded before the present or last send.
    unloaded: BTreeMap<AnyId, Vec<Slot>>,
}

/// The server's placement of an actor, as a client of this one's version would have made it.
fn placement_for<'a>(
    host: &impl Host,
    client: &ClientState,
    (slot, loaded): (Slot, &'a Loaded),
) -> Cow<'a, Placement> {
    match client.type_of(host, slot).codec {
        codec if std::ptr::eq(codec, host.type_of(slot).codec) => Cow::Borrowed(loaded.placement()),
        older => Cow::Owned(Placement::new(host.object(slot).kind, older, loaded.row())),
    }
}

/// Compares a client's placement with the server's, and says whether the server has one.
fn verify(
    host: &impl Host,
    sources: &Sources,
    client: &mut ClientState,
    slot: Slot,
    theirs: &Placement,
) -> bool {
    let Some(loaded) = sources.loaded(slot) else { return false };
    client.placements.note_verified(loaded);
    let descriptor = client.type_of(host, slot).codec.descriptor();
    let mismatch = match client.placements.has_lost_track() {
        true => descriptor.all,
        false => placement_for(host, client, (slot, loaded)).mismatch(theirs, descriptor),
    };
    if mismatch != 0 {
        client.placements.distrust(host.object(slot).id, mismatch);
        resend_shown(host, client, slot, mismatch);
    }
    true
}

/// A hidden field must not change when the others are sent, or a client could test a guess at it.
fn resend_shown(host: &impl Host, client: &mut ClientState, slot: Slot, fields: FieldMask) {
    if fields != 0
        && let shown @ 1.. = fields & showable_fields(host, client, slot)
    {
        client.resend(host, slot, shown);
    }
}

/// Stops or resumes telling a client of an actor that it has unloaded.
fn set_left_out(host: &mut impl Host, client: &ClientState, slot: Slot, is_left_out: bool) {
    host.watchers_mut().set_finished(slot, client.id, is_left_out);
    host.members_mut().note_changed(client.index);
}

/// Reads a client's list of the level actors that it has placed in the level `epoch`.
pub(super) fn read_placements(
    host: &mut impl Host,
    sources: &Sources,
    client: &mut ClientState,
    (epoch, mut reader): (u32, BitReader),
) -> Result<(), Malformed> {
    if epoch != client.placements.epoch() || epoch != host.level_epoch() {
        return Ok(());
    }
    let mut previous = 0;
    while let Some((key, theirs)) = Placement::read(
        previous,
        client.dialect.type_count(host.type_count()),
        |number| {
            let conditional = || host.part_type(number).codec.descriptor().conditional;
            let own = || (Some(number), conditional().count_ones() as usize);
            client.dialect.foreign_type(number).unwrap_or_else(own)
        },
        &mut reader,
    )? {
        previous = key;
        let id = AnyId::placed(epoch, key);
        let slot = host.find(id);
        if client.placements.unloaded_mut().remove(id)
            && let Some(slot) = slot
        {
            set_left_out(host, client, slot, false);
        }
        if !slot.is_some_and(|slot| verify(host, sources, client, slot, &theirs))
            && !host.has_lost(id)
        {
            client.placements.keep_early(id, theirs);
        }
    }
    Ok(())
}

/// Closes a client's handle for an actor, if it has one.
fn withdraw(host: &mut impl Host, sources: &Sources, client: &mut ClientState, slot: Slot) {
    if let Some(handle) = host.watchers().handle_of(slot, client.index) {
        close(host, sources, client, handle, Ending::Gone);
    }
}

/// Closes what is left of an actor that the server has unloaded. It comes after the calls on it, and before
/// those on the next under its key, which a client holds until this one's stay has ended.
pub(super) fn end_stays(
    host: &mut impl Host,
    (sources, clients): (&Sources, &mut Clients),
    slot: Slot,
) {
    for watcher in host.watchers().of(slot).to_vec() {
        withdraw(host, sources, &mut clients[watcher.index], slot);
    }
}

impl Levels {
    /// Takes a client's word that it has unloaded an actor.
    pub(super) fn note_unloaded(
        &mut self,
        host: &mut impl Host,
        sources: &Sources,
        client: &mut ClientState,
        id: AnyId,
    ) -> Result<(), Malformed> {
        if id.origin() != Origin::Level {
            return Err(Malformed("only a level actor can be unloaded"));
        }
        if id.level_epoch() != client.placements.epoch() {
            return Ok(());
        }
        client.placements.forget(id);
        if let Some(slot) = host.find(id) {
            if let Some(loaded) = sources.loaded(slot) {
                client.placements.unverify(loaded);
            }
            client.placements.unloaded_mut().insert(id);
            set_left_out(host, client, slot, true);
        }
        self.unanswered.entry(client.index).or_default().push((id, host.find(id)));
        Ok(())
    }

    pub(super) fn forget_client(&mut self, host: &mut impl Host, client: &ClientState) {
        self.unanswered.remove(&client.index);
        if !client.placements.unloaded().is_empty() {
            host.watchers_mut().forget_client(client.id);
        }
    }

    /// Comes first in a send. `reviewed` has the actors that have gone since the last.
    pub(super) fn begin_send(
        &mut self,
        host: &mut impl Host,
        (sources, clients): (&mut Sources, &mut Clients),
        (placed, reviewed, outgoing): (Vec<Placed>, &[Slot], &[Outgoing]),
    ) {
        self.unloaded.clear();
        for message in outgoing {
            if let Outgoing::LevelActorUnloaded(id, slot) = *message {
                self.unloaded.entry(id).or_default().push(slot);
            }
        }
        self.unloaded.values().flatten().for_each(|slot| sources[*slot].note_unloaded());
        self.answer(host, sources, clients, reviewed);
        self.adopt(host, sources, clients, placed);
        for (id, slots) in &self.unloaded {
            if let Some(successor) = host.find(*id) {
                hand_over(host, sources, clients, slots, successor);
            }
        }
    }

    /// Ends the stays of what clients have unloaded, and tells them so.
    fn answer(
        &mut self,
        host: &mut impl Host,
        sources: &Sources,
        clients: &mut Clients,
        reviewed: &[Slot],
    ) {
        if self.unanswered.is_empty() {
            return;
        }
        let mut gone = BTreeMap::<AnyId, Vec<Slot>>::new();
        for &slot in reviewed.iter().filter(|slot| host.object(**slot).is_gone) {
            gone.entry(host.object(slot).id).or_default().push(slot);
        }
        for (index, ids) in std::mem::take(&mut self.unanswered) {
            let client = &mut clients[index];
            let channel = client.outbox.channel();
            let has_arrived = |end| channel.has_delivered(Lane::Main, end);
            client.placements.unloaded_mut().forget_answers(has_arrived);
            for (id, known) in ids {
                for &slot in gone.get(&id).into_iter().flatten() {
                    withdraw(host, sources, client, slot);
                    // The one that was there has been seen to, and the client may have placed it since.
                    if let Some(loaded) = sources.loaded(slot).filter(|_| known != Some(slot)) {
                        client.placements.unverify(loaded);
                    }
                }
                if let Some(slot) = host.find(id) {
                    withdraw(host, sources, client, slot);
                }
                client.placements.forget_stays(id);
                let end = client.outbox.send(Lane::Main, &Down::Unloaded(id), None);
                client.placements.unloaded_mut().note_answer(id, end);
            }
        }
    }

    /// Notes how the actors were loaded that the server has placed since the last send.
    fn adopt(
        &mut self,
        host: &mut impl Host,
        sources: &mut Sources,
        clients: &mut Clients,
        all: Vec<Placed>,
    ) {
        if all.is_empty() {
            return;
        }
        let mut ahead: Vec<_> =
            clients.iter_mut().filter(|client| client.placements.has_early()).collect();
        for placed in all {
            let (id, slot) = (placed.id, placed.slot);
            let index = self.free_indices.pop().unwrap_or(self.index_count);
            self.index_count = self.index_count.max(index + 1);
            sources[slot].adopt(Loaded::new(host, placed, index));
            if self.unloaded.get(&id).is_some_and(|slots| slots.contains(&slot)) {
                sources[slot].note_unloaded();
            }
            for client in &mut ahead {
                if let Some(theirs) = client.placements.take_early(id) {
                    verify(host, sources, client, slot, &theirs);
                }
            }
        }
    }

    pub(super) fn has_unloaded_any(&self) -> bool {
        !self.unloaded.is_empty()
    }

    /// Whether the server unloaded an actor with this id before the last send.
    pub(super) fn has_unloaded(&self, id: AnyId) -> bool {
        self.unloaded.contains_key(&id)
    }

    /// Comes last in a send, for each object that has gone.
    pub(super) fn retire(
        &mut self,
        host: &impl Host,
        (sources, clients): (&Sources, &mut Clients),
        slot: Slot,
    ) {
        let Some(loaded) = sources.loaded(slot) else { return };
        self.free_indices.push(loaded.index());
        let id = host.object(slot).id;
        // A change of level has cleared the clients' tables.
        if id.level_epoch() != host.level_epoch() {
            return;
        }
        let (successor, is_lost) = (host.find(id), host.has_lost(id));
        for client in clients.iter_mut() {
            let was_verified = client.placements.unverify(loaded);
            if let Some(successor) = successor {
                // The last close may have come after the successor's first update was decided.
                resend_shown(host, client, successor, client.placements.differed(id));
                continue;
            }
            client.placements.unloaded_mut().remove(id);
            if is_lost || client.placements.is_absent() {
                client.placements.forget(id);
            } else {
                let placement = || placement_for(host, client, (slot, loaded)).into_owned();
                let placement = was_verified.then(placement);
                client.placements.shelve(id, placement);
            }
        }
    }
}

/// Carries what clients have said of the actors in `slots` over to one that was placed in their stead
/// before any send had seen them go.
fn hand_over(
    host: &mut impl Host,
    sources: &Sources,
    clients: &mut Clients,
    slots: &[Slot],
    successor: Slot,
) {
    let id = host.object(successor).id;
    for client in clients.iter_mut() {
        if client.placements.unloaded().contains(id) {
            host.watchers_mut().set_finished(successor, client.id, true);
        }
        for old in slots.iter().filter_map(|slot| Some((*slot, sources.loaded(*slot)?))) {
            if client.placements.is_verified(id, old.1) {
                let placement = placement_for(host, client, old);
                verify(host, sources, client, successor, &placement);
            }
        }
    }
}
