//! Keeps a client's ticks on the server's timeline, far enough ahead that its moves arrive in time.
//!
//! Each of its ticks stands for one of the server's, at a fixed offset. When the link changes, the client
//! ticks a little faster or slower until it has gained or lost a whole tick, so no tick is skipped.

use std::time::Duration;

use crate::replication::Clock;

/// In ticks: a move may be in one lost packet and still be in time.
const SPARE: f64 = 1.0;
/// In ticks: a lead is left alone from this far under the wanted one to this far over.
const SLACK: [f64; 2] = [0.25, 1.75];
/// The share by which ticks come faster or slower.
const WARP: f64 = 0.1;
/// In seconds. From this error on, the offset changes instead.
const MAX_WARPED: f64 = 0.1;
/// How much of its difference from each frame's length the usual length takes on.
const FRAME_SMOOTHING: f64 = 0.05;

/// What a client knows of the server's time and of its link. All in seconds.
#[derive(Clone, Copy)]
pub(crate) struct LinkTimes {
    pub(crate) server_time: f64,
    pub(crate) ping: f64,
    pub(crate) jitter: f64,
    /// No ping has been answered, so these err on the side of a long lead.
    pub(crate) is_guess: bool,
}

#[derive(Default)]
pub(crate) struct Lead {
    /// The server's tick that each of the client's stands for, less that.
    offset: Option<i64>,
    /// The seconds that the client has yet to gain, or to lose if negative.
    debt: f64,
    /// The usual time between two updates, which a move may have to wait before it is sent.
    frame: Option<f64>,
    was_guess: bool,
}

impl Lead {
    pub(crate) fn offset(&self) -> Option<i64> {
        self.offset
    }

    /// The time to tick for in an update of `dt`, which begins `fraction` after the tick of `clock`.
    /// Moves are made `input_delay` ticks before they run.
    pub(crate) fn adjust(
        &mut self,
        dt: Duration,
        (clock, fraction): (Clock, f64),
        link: LinkTimes,
        input_delay: u64,
    ) -> Duration {
        let (seconds, rate) = (dt.as_secs_f64(), f64::from(clock.rate));
        let frame = self.frame.get_or_insert(clock.seconds_in(1));
        // One hitch says little about the frames to come.
        *frame += (seconds.min(2.0 * *frame + MAX_WARPED) - *frame) * FRAME_SMOOTHING;
        // An error in the server's time is half the difference between the link's two ways, and so is that of
        // half the ping, in the other direction.
        let needed = (link.ping / 2.0 + 2.0 * link.jitter + *frame) * rate + SPARE;
        // The server's states must be from the client's past.
        let wanted = (needed - input_delay as f64).max(SPARE - link.ping / 2.0 * rate);
        let ideal_offset =
            link.server_time * rate + wanted - (clock.tick as f64 + fraction + seconds * rate);
        let ahead = self.offset.map(|offset| offset as f64 - ideal_offset + self.debt * rate);
        let is_first_measure =
            std::mem::replace(&mut self.was_guess, link.is_guess) && !link.is_guess;
        match ahead.filter(|ahead| (ahead - 0.5).abs() < (MAX_WARPED * rate).max(3.0)) {
            None => {
                (self.offset, self.debt) =
                    (Some((ideal_offset - SLACK[0] / 2.0).ceil() as i64), 0.0)
            }
            // The slack is not there to keep what a guess has added.
            Some(ahead) if is_first_measure => self.debt -= (ahead + SLACK[0] / 2.0).floor() / rate,
            Some(ahead) if ahead < -SLACK[0] && self.debt == 0.0 => self.debt = 1.0 / rate,
            Some(ahead) if ahead > SLACK[1] && self.debt == 0.0 => self.debt = -1.0 / rate,
            Some(_) => {}
        }
        if self.debt == 0.0 {
            return dt;
        }
        let paid = self.debt.clamp(-WARP * seconds, WARP * seconds);
        self.debt -= paid;
        Duration::from_secs_f64(seconds + paid)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RATE: u32 = 50;

    /// Runs a frame for each tick, with a ping that changes every 100 frames. Returns the offset and the
    /// ticks by which the client leads, at the end of each stage.
    fn leads<const N: usize>(pings: [f64; N], input_delay: u64) -> [(i64, f64); N] {
        let (mut lead, mut own, mut server_time) = (Lead::default(), 0.0_f64, 1000.0);
        pings.map(|ping| {
            for _ in 0..100 {
                server_time += 0.02;
                let (link, clock) = (
                    LinkTimes { server_time, ping, jitter: 0.0, is_guess: false },
                    Clock { tick: own as u64, rate: RATE },
                );
                own += lead
                    .adjust(Duration::from_millis(20), (clock, own.fract()), link, input_delay)
                    .as_secs_f64()
                    * 50.0;
            }
            let offset = lead.offset().unwrap();
            (offset, ((own + offset as f64 - server_time * 50.0) * 100.0).round() / 100.0)
        })
    }

    #[test]
    fn a_small_change_is_made_in_whole_ticks_at_the_same_offset_and_a_large_one_at_once() {
        assert_eq!(
            leads([0.2, 0.28, 0.24, 0.8], 0),
            [(50_007, 7.0), (50_007, 9.0), (50_007, 9.0), (50_020, 22.0)]
        );
    }

    #[test]
    fn an_input_delay_shortens_the_lead_but_keeps_it_ahead_of_what_has_arrived() {
        assert_eq!([3, 50].map(|delay| leads([0.2], delay)[0].1), [4.0, -4.0]);
    }
}
