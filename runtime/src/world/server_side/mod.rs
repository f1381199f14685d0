//! What only a server's world has: its clients, and the game's say in what they are sent.

pub(super) mod accounts;
pub(crate) mod clients;
mod host;

use std::time::Duration;

use super::Scene;
use crate::interest::{Members, Sighting, Slot, Watchers};
use crate::replication::Candidate;
use crate::schema::{AnyId, ClientId};
use crate::wire::DecodeLimits;
use accounts::Accounts;

type SightTest = Box<dyn Fn(&Scene, &Sighting) -> bool + Send + Sync>;
type PriorityFunction = Box<dyn Fn(&Scene, &Candidate) -> f32 + Send + Sync>;

/// What a world needs of the server's configuration.
pub(crate) struct ServerRules {
    pub(crate) first_tick: u64,
    pub(crate) tick_rate: u32,
    /// The most ticks between two sends.
    pub(crate) send_interval: u32,
    pub(crate) max_rewind: Duration,
    pub(crate) max_client_message_bytes: usize,
    pub(crate) decode_limits: DecodeLimits,
}

#[derive(Default)]
pub(crate) struct ServerSide {
    send_interval: u32,
    /// The ticks of the last two sends, if the game rewinds.
    sends: [u64; 2],
    max_rewind: Duration,
    decode_limits: DecodeLimits,
    members: Members,
    accounts: Accounts,
    watchers: Watchers,
    /// The epochs of levels up to this one may have been used before a restore.
    reserved_epochs: u32,
    /// Clients that the game has kicked since the last send, with the message for each.
    kicked: Vec<(ClientId, String)>,
    /// Actors whose base was torn off since the last send.
    stranded: Vec<AnyId>,
    /// What was given to `send_together` since the last send. Slots are not reused until then.
    together: Vec<Vec<Slot>>,
    sight_test: Option<SightTest>,
    priority_function: Option<PriorityFunction>,
}

impl ServerSide {
    pub(super) fn new(rules: &ServerRules) -> Self {
        let ServerRules { send_interval, max_rewind, decode_limits, .. } = *rules;
        Self { send_interval, max_rewind, decode_limits, ..Self::default() }
    }

    /// The most ticks between two sends.
    pub(crate) fn send_interval(&self) -> u32 {
        self.send_interval
    }

    /// Returns the tick of the send before.
    pub(super) fn note_send(&mut self, tick: u64) -> u64 {
        if tick != self.sends[1] {
            self.sends = [self.sends[1], tick];
        }
        self.sends[0]
    }

    pub(super) fn max_rewind(&self) -> Duration {
        self.max_rewind
    }

    /// The limits on the values that a client sends.
    pub(crate) fn decode_limits(&self) -> DecodeLimits {
        self.decode_limits
    }

    #[inline]
    pub(crate) fn members(&self) -> &Members {
        &self.members
    }

    pub(crate) fn accounts(&self) -> &Accounts {
        &self.accounts
    }

    #[inline]
    pub(super) fn accounts_mut(&mut self) -> &mut Accounts {
        &mut self.accounts
    }

    pub(super) fn skip_epochs(&mut self, last: u32) {
        self.reserved_epochs = last;
    }

    pub(super) fn reserved_epochs(&self) -> u32 {
        self.reserved_epochs
    }

    pub(crate) fn watchers(&self) -> &Watchers {
        &self.watchers
    }

    pub(crate) fn watchers_mut(&mut self) -> &mut Watchers {
        &mut self.watchers
    }

    pub(crate) fn is_kicked(&self, client: ClientId) -> bool {
        self.kicked.iter().any(|(kicked, _)| *kicked == client)
    }

    pub(crate) fn has_kicked(&self) -> bool {
        !self.kicked.is_empty()
    }

    pub(crate) fn take_kicked(&mut self) -> Vec<(ClientId, String)> {
        std::mem::take(&mut self.kicked)
    }

    pub(super) fn note_stranded(&mut self, id: AnyId) {
        self.stranded.push(id);
    }

    pub(super) fn take_stranded(&mut self) -> Vec<AnyId> {
        std::mem::take(&mut self.stranded)
    }

    pub(crate) fn send_together(&mut self, mut slots: Vec<Slot>) {
        slots.sort_unstable();
        slots.dedup();
        self.together.push(slots);
    }

    pub(crate) fn set_priority_function(&mut self, function: PriorityFunction) {
        self.priority_function = Some(function);
    }
}
