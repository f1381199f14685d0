//! Tells a standing queue from the backlog of a stall, and remembers how fast backlogs drained.
//!
//! On a link that is too narrow, delay creeps up and stays. After a stall it jumps, and then falls
//! quickly as the link delivers what it held.

use super::meters::{Progress, WindowedMax};

/// A queue is draining if it shrinks by this much in a second, and by more than the resolution of
/// an acknowledgement's timing. The link then carries 1.5 times what was sent into it.
const DRAINING: f64 = 0.5;
const RESOLUTION: f64 = 0.01;
/// So many jumps in one backlog are taken for stalls. On a very narrow link each packet is a jump.
const MAX_JUMPS: u32 = 3;
/// A drain counts as taking this long at least, so that a few bunched packets prove little.
const MIN_DRAIN_TIME: f64 = 0.04;
/// The fastest drain is remembered for one to two of these. Stalls may be minutes apart.
const MEMORY: f64 = 60.0;
/// A link that has held the game below its full rate for this long is no longer the one that drained.
const LASTING_LIMIT: f64 = 3.0;

/// What one acknowledgement showed.
#[derive(Clone, Copy, Default)]
pub(super) struct Sample {
    pub(super) progress: Progress,
    /// How much longer than usual its round trip was.
    pub(super) queue: f64,
}

/// A run of samples whose queue is over the tolerance.
struct Run {
    /// The first sample, or the last that jumped or drained.
    standing_since: Sample,
    /// The longest queue since the last jump.
    crest: Sample,
    jumps: u32,
    /// It began at the game's full rate. One that begins under a limit says nothing of whether the
    /// link has room for the whole game.
    is_at_full_rate: bool,
}

#[derive(Default)]
pub(super) struct Backlog {
    latest: Sample,
    run: Option<Run>,
    drain_rate: WindowedMax,
    at_full_rate_until: f64,
}

impl Backlog {
    pub(super) fn note(&mut self, sample: Sample, tolerance: f64, is_at_full_rate: bool) {
        let previous = std::mem::replace(&mut self.latest, sample);
        if is_at_full_rate {
            self.at_full_rate_until = sample.progress.at;
        } else if sample.progress.at - self.at_full_rate_until > LASTING_LIMIT {
            self.drain_rate = WindowedMax::default();
        }
        if sample.queue <= tolerance {
            let run = self.run.take().filter(|run| run.is_at_full_rate);
            let rate = run
                .map_or(0.0, |run| sample.progress.rate_since(run.crest.progress, MIN_DRAIN_TIME));
            self.drain_rate.note(sample.progress.at, rate, MEMORY);
            return;
        }
        let Some(run) = &mut self.run else {
            self.run =
                Some(Run { standing_since: sample, crest: sample, jumps: 0, is_at_full_rate });
            return;
        };
        let is_jump = sample.queue > previous.queue + tolerance;
        if is_jump || sample.queue >= run.crest.queue {
            run.crest = sample;
        }
        let elapsed = (sample.progress.at - run.standing_since.progress.at).max(0.0);
        if run.standing_since.queue - sample.queue > DRAINING * elapsed + RESOLUTION {
            run.standing_since = sample;
        } else if is_jump && run.jumps < MAX_JUMPS {
            run.standing_since = sample;
            run.jumps += 1;
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.run.is_none()
    }

    /// Drops the present backlog, which has turned out to be none.
    pub(super) fn dismiss(&mut self) {
        self.run = None;
    }

    /// The newest sample's queue, if the link has been delivering for `time` without draining it.
    pub(super) fn standing_for(&self, time: f64) -> Option<f64> {
        let since = self.run.as_ref()?.standing_since.progress.at;
        ((self.latest.progress.at - since).max(0.0) >= time).then_some(self.latest.queue)
    }

    /// The fastest that a recent backlog has drained, or zero.
    pub(super) fn drain_rate(&self) -> f64 {
        self.drain_rate.get()
    }
}
