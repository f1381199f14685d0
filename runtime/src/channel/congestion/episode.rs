//! Follows a queue from a cut until it has drained, and tells when cutting does not help.

/// A smaller change of the queue between two decisions is none.
const STEADY: f64 = 0.01;
const MAX_STEADY_ROUNDS: u32 = 2;
/// Jitter keeps a longer route from looking steady. But at a rate near the floor, the game's own queue
/// would have fallen to this share of itself, or by more than the noise, within so many decisions.
const SHRUNK: f64 = 0.75;
const MAX_FUTILE_ROUNDS: u32 = 4;

/// What a round of an episode calls for.
pub(super) enum Verdict {
    Wait,
    /// The queue has grown.
    Cut,
    /// The queue is steady. Bursts overstate a link's capacity, so the cut may have been none.
    Probe,
    /// Sending less does not shorten it, so it is a longer route or another's queue.
    Rebase,
}

/// The time from a cut until its queue has drained.
pub(super) struct Episode {
    /// What arrived in a second while the queue stood.
    capacity: f64,
    queue: f64,
    steady_rounds: u32,
    /// Decisions in a row, over any number of cuts, before which the queue had not shrunk.
    futile_rounds: u32,
    /// The longest queue of those rounds, so that a slow drain adds up.
    crest: f64,
    /// The rate has been cut from what was sent, and a faster delivery does not undo that.
    is_probing: bool,
}

impl Episode {
    /// Begins with a cut. `last` is the episode that the cut interrupts.
    pub(super) fn new(capacity: f64, queue: f64, last: Option<Self>) -> Self {
        let (futile_rounds, crest) =
            last.map_or((0, queue), |last| (last.futile_rounds, last.crest));
        Self { capacity, queue, steady_rounds: 0, futile_rounds, crest, is_probing: false }
    }

    pub(super) fn capacity(&self) -> f64 {
        self.capacity
    }

    /// Takes a faster delivery for the link's capacity, and says whether it did.
    pub(super) fn widen_to(&mut self, rate: f64) -> bool {
        let widens = !self.is_probing && rate > self.capacity;
        if widens {
            self.capacity = rate;
        }
        widens
    }

    pub(super) fn has_grown_to(&self, queue: f64) -> bool {
        queue > self.queue + STEADY
    }

    /// Takes the queue that packets sent since the last decision have met.
    pub(super) fn note_round(&mut self, queue: f64, noise: f64, is_near_floor: bool) -> Verdict {
        let has_grown = self.has_grown_to(queue);
        let is_steady = (queue - self.queue).abs() <= STEADY;
        let is_futile = is_near_floor && queue > (SHRUNK * self.crest).max(self.crest - noise);
        self.crest = if is_futile { self.crest.max(queue) } else { queue };
        self.steady_rounds = if is_steady { self.steady_rounds + 1 } else { 0 };
        self.futile_rounds = if is_futile { self.futile_rounds + 1 } else { 0 };
        self.queue = queue;
        let has_stayed = self.steady_rounds == MAX_STEADY_ROUNDS;
        if has_stayed && !self.is_probing && !is_near_floor {
            (self.is_probing, self.steady_rounds) = (true, 0);
            Verdict::Probe
        } else if has_stayed || self.futile_rounds == MAX_FUTILE_ROUNDS {
            Verdict::Rebase
        } else if has_grown {
            Verdict::Cut
        } else {
            Verdict::Wait
        }
    }
}
