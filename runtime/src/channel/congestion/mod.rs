//! Congestion control: the rates at which the game and its files may send.
//!
//! Delay is the signal, because a game must not take random loss for congestion. [`Path`] holds
//! what acknowledgements have shown, and [`GameRate`] and [`FileRate`] each turn that into a rate.
//! Times are in seconds, and rates in bytes a second.

mod backlog;
mod delay;
mod episode;
mod files;
mod game;
mod meters;
mod path;
#[cfg(test)]
mod tests;

use files::FileRate;
use game::GameRate;
use path::Path;

/// A queue that stands for this long is too much for files to take the cut alone. Their ordinary
/// search for the link's capacity keeps one for over 0.3 s.
const MAX_SHIELD_TIME: f64 = 1.0;

/// The packets that await a delivery status.
#[derive(Clone, Copy, Default)]
pub(super) struct InFlight {
    /// How long the oldest has waited.
    pub(super) oldest: f64,
    /// How long they have waited without any acknowledgement.
    pub(super) silence: f64,
    /// The game's bytes, without those of files.
    pub(super) bytes: usize,
}

impl InFlight {
    /// The rate at which the game sent them.
    fn rate(self) -> f64 {
        if self.oldest > 0.0 { self.bytes as f64 / self.oldest } else { 0.0 }
    }
}

/// The game's side of a decision.
#[derive(Clone, Copy)]
pub(super) struct Demand {
    /// What it has sent in about the last second.
    pub(super) send_rate: f64,
    /// Congestion never lowers the rate below this.
    pub(super) floor: f64,
    /// The rate without congestion.
    pub(super) ceiling: f64,
}

/// The congestion controller for one direction of a connection.
#[derive(Default)]
pub(super) struct Congestion {
    path: Path,
    game: GameRate,
    files: FileRate,
}

impl Congestion {
    /// Starts afresh on another connection.
    pub(super) fn reset(&mut self, now: f64) {
        *self = Self { path: Path::starting_at(now), ..Self::default() };
    }

    /// Takes each packet that an acknowledgement resolves, oldest first. `bytes` are the game's.
    pub(super) fn note_delivery(&mut self, sent_at: f64, bytes: usize, is_kept: bool) {
        self.path.note_delivery(sent_at, bytes, is_kept);
    }

    /// Follows [`Self::note_delivery`] for the newest packet of an acknowledgement. `round_trip`
    /// is the network's alone, and `held` is how long the two ends kept the acknowledgement waiting.
    pub(super) fn note_round_trip(&mut self, sent_at: f64, round_trip: f64, held: f64) {
        self.path.note_round_trip(sent_at, round_trip, held, self.game.phase());
    }

    /// Returns the rate for the game to keep to, or `None` if only its ceiling applies.
    pub(super) fn revise(
        &mut self,
        now: f64,
        dt: f64,
        flight: InFlight,
        demand: Demand,
    ) -> Option<f64> {
        self.path.check(now, flight);
        // Files give way first.
        let is_shielded = self.files.active_rate()
            > demand.floor.max(self.path.delivery_rate() / 2.0)
            && self.path.backlog().standing_for(MAX_SHIELD_TIME).is_none();
        self.game.revise(&mut self.path, now, dt, flight, demand, is_shielded)
    }

    /// Returns the rate for files, after [`Self::revise`]. `is_spent` says that they have used all
    /// that they were allowed.
    pub(super) fn revise_files(&mut self, now: f64, is_spent: bool, ceiling: f64) -> f64 {
        self.files.revise(&self.path, now, is_spent, ceiling)
    }

    /// Says that no file is under way, so the game must take any cut itself.
    pub(super) fn pause_files(&mut self) {
        self.files.pause();
    }

    /// Whether the link seems to be out.
    pub(super) fn is_stalled(&self) -> bool {
        self.path.is_stalled()
    }
}
