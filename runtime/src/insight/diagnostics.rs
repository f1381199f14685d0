//! Collects what a world has to tell. While nobody listens, each event costs one branch.

use std::collections::VecDeque;
use std::sync::Mutex;

use tracing::Level;

use super::{Action, Correction, DroppedCall, Event, Profile, Rollback};
use crate::bounded::keep_newest;
use crate::schema::ClientId;
use crate::sync::lock;

/// Older ones are dropped, so a game that never looks does not grow.
const MAX_KEPT: usize = 256;

#[derive(Default)]
pub(crate) struct Diagnostics {
    pub(crate) is_on: bool,
    /// A profile has no use for them.
    pub(crate) wants_values: bool,
    pub(crate) profile: Option<Profile>,
    /// On a client, the newest tick that the server has named.
    pub(crate) server_tick: u64,
    /// Those of this update, and whether each was received. They arise where the world is shared.
    events: Mutex<Vec<(Event, bool)>>,
    pub(crate) dropped_calls: VecDeque<DroppedCall>,
    pub(crate) corrections: VecDeque<Correction>,
    pub(crate) last_rollback: Option<Rollback>,
}

impl Diagnostics {
    /// Collects every event with its values, for [`Self::take_events`].
    pub(crate) fn with_values() -> Self {
        Self { is_on: true, wants_values: true, ..Self::default() }
    }

    pub(crate) fn take_events(&mut self) -> impl Iterator<Item = Event> + use<> {
        std::mem::take(&mut *lock(&self.events)).into_iter().map(|(event, _)| event)
    }

    /// Finds out who listens.
    pub(crate) fn revise(&mut self) {
        self.wants_values = tracing::enabled!(target: "netrole::traffic", Level::TRACE);
        self.is_on = self.wants_values || self.profile.is_some();
    }

    pub(crate) fn note(&self, event: Event, is_received: bool) {
        if event.client != Some(ClientId::OBSERVER) {
            lock(&self.events).push((event, is_received));
        }
    }

    /// Runs `work`, whose events are of a message that was compressed to `ratio` of its size.
    pub(crate) fn compressed<R>(&self, ratio: f64, work: impl FnOnce() -> R) -> R {
        let first = self.count_events();
        let result = work();
        self.shrink_events(first, ratio);
        result
    }

    pub(crate) fn count_events(&self) -> usize {
        if self.is_on { lock(&self.events).len() } else { 0 }
    }

    /// [`Self::compressed`] for the events from the `first` on. Each field gets its share of the saving.
    pub(crate) fn shrink_events(&self, first: usize, ratio: f64) {
        if !self.is_on || ratio >= 1.0 {
            return;
        }
        let shrink = |bits: &mut u64| *bits = (*bits as f64 * ratio) as u64;
        for (event, _) in &mut lock(&self.events)[first..] {
            shrink(&mut event.bits);
            if let Action::Spawn(fields) | Action::Update(fields) = &mut event.action {
                fields.iter_mut().for_each(|field| shrink(&mut field.bits));
            }
        }
    }

    /// Logs and counts the events so far.
    pub(crate) fn flush(&mut self) {
        for (event, is_received) in lock(&self.events).drain(..) {
            let (way, client) = (
                if is_received { "received" } else { "sent" },
                event.client.map(|client| client.0),
            );
            tracing::trace!(target: "netrole::traffic", tick = event.tick, client, bits = event.bits, "{way} {event}");
            self.profile.iter_mut().for_each(|profile| profile.add(&event));
        }
    }

    pub(crate) fn note_dropped(&mut self, call: DroppedCall) {
        if call.client != Some(ClientId::OBSERVER) {
            tracing::debug!("{call}");
            keep_newest(&mut self.dropped_calls, call, MAX_KEPT);
        }
    }

    pub(crate) fn note_correction(&mut self, correction: Correction) {
        tracing::debug!("{correction}");
        keep_newest(&mut self.corrections, correction, MAX_KEPT);
    }
}
