//! Passes the arguments of one client's `forward` moves on to the others.
//!
//! They go as soon as they arrive, which is before the move runs. Only changes are sent, each in a few
//! sends, and the last again now and then for a client that has lost them all or has just begun to predict.

use std::time::Duration;

use crate::replication::{Clock, Forwarded, InputChange, MAX_INPUT_CHANGES};
use crate::schema::AnyId;
use crate::wire::SmallBytes;

const SENDS_PER_CHANGE: u8 = 3;
const REFRESH: Duration = Duration::from_millis(250);
/// A client that has sent nothing for this long is taken to have stopped making the move.
const MAX_SILENCE: Duration = Duration::from_millis(100);

struct Input {
    actor: AnyId,
    rpc: usize,
    /// Each with the sends that it is still to be in. The last is kept after those.
    changes: Vec<(InputChange, u8)>,
    /// The last tick for which the move is known.
    known_until: u64,
    sent_in: u64,
}

impl Input {
    fn note(&mut self, tick: u64, arguments: Option<&SmallBytes>) {
        self.known_until = tick;
        let is_same = |(last, _): &(InputChange, u8)| {
            last.tick <= tick && last.arguments.as_ref() == arguments
        };
        if self.changes.last().is_some_and(is_same) {
            return;
        }
        while self.changes.pop_if(|(last, _)| last.tick >= tick).is_some() {}
        self.changes.drain(..self.changes.len().saturating_sub(MAX_INPUT_CHANGES - 1));
        self.changes.push((InputChange { tick, arguments: arguments.cloned() }, SENDS_PER_CHANGE));
    }

    fn is_stopped(&self) -> bool {
        self.changes.last().is_none_or(|(last, _)| last.arguments.is_none())
    }

    fn take_message(&mut self, clock: Clock) -> Option<Forwarded> {
        let spent = self.changes.iter().take_while(|(_, sends)| *sends == 0).count();
        if spent == self.changes.len() && clock.tick - self.sent_in < clock.ticks_in(REFRESH) {
            return None;
        }
        self.changes.drain(..spent.min(self.changes.len() - 1));
        self.sent_in = clock.tick;
        let changes = self.changes.iter_mut().map(|(change, sends)| {
            *sends = sends.saturating_sub(1);
            change.clone()
        });
        Some(Forwarded { sent_in: clock.tick, changes: changes.collect() })
    }
}

#[derive(Default)]
pub(super) struct Forwarding {
    inputs: Vec<Input>,
    /// The tick of the latest move of any kind.
    heard_until: u64,
}

impl Forwarding {
    /// For any move that is to run in `tick`.
    #[inline]
    pub(super) fn note_heard(&mut self, tick: u64) {
        self.heard_until = tick;
    }

    /// For a stand-in that has run in `tick`. One that only fills a gap before known moves is not worth a message.
    pub(super) fn note_stand_in(
        &mut self,
        call: (AnyId, usize),
        tick: u64,
        arguments: &SmallBytes,
    ) {
        if tick >= self.heard_until {
            self.note(call, tick, arguments);
        }
    }

    /// For a forwarded move that is to run in `tick`.
    pub(super) fn note(&mut self, (actor, rpc): (AnyId, usize), tick: u64, arguments: &SmallBytes) {
        let place = self.inputs.iter().position(|input| (input.actor, input.rpc) == (actor, rpc));
        let place = place.unwrap_or_else(|| {
            self.inputs.push(Input {
                actor,
                rpc,
                changes: Vec::new(),
                known_until: tick,
                sent_in: 0,
            });
            self.inputs.len() - 1
        });
        self.inputs[place].note(tick, Some(arguments));
    }

    /// Gives `send` what is due. `is_owned` says whether the client may still move an actor.
    pub(super) fn send(
        &mut self,
        clock: Clock,
        is_owned: impl Fn(AnyId) -> bool,
        mut send: impl FnMut(AnyId, usize, Forwarded),
    ) {
        let silent_until =
            self.heard_until.max(clock.tick.saturating_sub(clock.ticks_in(MAX_SILENCE)));
        self.inputs.retain_mut(|input| {
            let is_owned = is_owned(input.actor);
            if !input.is_stopped() && (input.known_until < silent_until || !is_owned) {
                input.note(
                    input.known_until.min(if is_owned { u64::MAX } else { clock.tick }) + 1,
                    None,
                );
            }
            if let Some(message) = input.take_message(clock) {
                send(input.actor, input.rpc, message);
            }
            // A next owner's messages must not be contradicted. A client that misses the end gives up by itself.
            is_owned && !(input.is_stopped() && input.changes.iter().all(|(_, sends)| *sends == 0))
        });
    }
}
