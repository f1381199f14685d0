//! Puts what happens into words for the world's tap.

use super::{Kind, Slot, World};
use crate::insight::{Action, DropReason, DroppedCall, Event, FieldChange};
use crate::schema::{AnyId, ClientId, FieldMask};
use crate::state::Baselines;
use crate::state::{Delta, RowRef};
use crate::wire::Value;

/// Whom an event is about, and who is at the other end: `None` on a client.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub(crate) kind: &'a Kind,
    pub(crate) actor: AnyId,
    pub(crate) client: Option<ClientId>,
}

impl World {
    pub(crate) fn subject(&self, slot: Slot, client: Option<ClientId>) -> Subject<'_> {
        Subject { kind: self.kind(slot), actor: self.entries[slot].id, client }
    }

    fn note(
        &self,
        Subject { kind, actor, client }: Subject,
        tick: u64,
        bits: usize,
        action: Action,
        is_received: bool,
    ) {
        let event = Event {
            tick,
            client,
            actor,
            type_name: kind.name.to_owned(),
            bits: bits as u64,
            action,
        };
        self.tap.note(event, is_received);
    }

    fn server_tick(&self) -> u64 {
        if self.is_server() { self.tick } else { self.tap.server_tick }
    }

    /// A state of `bits` in all that has `fields`. It is a spawn if `is_first`.
    #[cold]
    pub(crate) fn note_state(
        &self,
        subject: Subject,
        (snapshot, fields): (RowRef, FieldMask),
        from: &Baselines,
        is_first: bool,
        bits: usize,
    ) {
        let codec = &subject.kind.codec;
        let changes =
            Delta::new(codec, from).measure(snapshot, fields).into_iter().map(|(field, bits)| {
                FieldChange {
                    name: codec.descriptor().names[field].clone(),
                    bits: bits as u64,
                    value: if self.tap.wants_values {
                        codec.show(snapshot, field)
                    } else {
                        Value::Nothing
                    },
                }
            });
        let action = if is_first {
            Action::Spawn(changes.collect())
        } else {
            Action::Update(changes.collect())
        };
        self.note(subject, from.tick, bits, action, !self.is_server());
    }

    pub(crate) fn note_close(&self, subject: Subject) {
        if self.tap.is_on {
            self.note(subject, self.server_tick(), 0, Action::Close, !self.is_server());
        }
    }

    pub(crate) fn note_call(
        &self,
        subject: Subject,
        rpc: usize,
        arguments: &[Value],
        bits: usize,
        is_received: bool,
    ) {
        if self.tap.is_on {
            let action = Action::Call(subject.kind.rpcs[rpc].name.to_owned(), arguments.to_vec());
            self.note(subject, self.server_tick(), bits, action, is_received);
        }
    }

    /// `rpc` may be anything that a peer has sent.
    pub(crate) fn note_dropped(
        &mut self,
        actor: AnyId,
        rpc: usize,
        client: Option<ClientId>,
        reason: DropReason,
    ) {
        let slot = self.find(actor).filter(|slot| rpc < self.kind(*slot).rpcs.len());
        self.tap.note_dropped(DroppedCall {
            actor,
            rpc: slot.map(|slot| self.rpc_name(slot, rpc)),
            client,
            reason,
        });
    }

    /// For a call from a client that may not make it.
    pub(crate) fn note_unauthorised(&mut self, actor: AnyId, rpc: usize, client: ClientId) {
        let reason =
            if self.find(actor).is_some() { DropReason::NotOwner } else { DropReason::NoSuchActor };
        self.note_dropped(actor, rpc, Some(client), reason);
    }
}
