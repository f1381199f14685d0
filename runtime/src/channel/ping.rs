//! Measures the round trip without the time that either end spends waiting for its next update.
//!
//! A client sends a numbered stamp now and then, and the server answers each with one of its own.
//! A stamp echoes the last one received and says how long that was held, so both ends measure.

use std::time::Duration;

use crate::wire::{BitReader, BitWriter, Malformed};

const NUMBER_BITS: u32 = 6;
const UNIT: Duration = Duration::from_micros(100);
/// In units. An echo that was held for longer is not sent.
const MAX_HELD: usize = 50_000;
/// In units: a tick at the lowest rate.
const MAX_PHASE: usize = 10_000;
/// An echo that took longer was held up by a suspension of the peer, not by the network.
const MAX_ROUND_TRIP: Duration = Duration::from_secs(10);
/// In milliseconds.
const EAGER_INTERVAL: u64 = 200;
const TIME_ORDER: u32 = 6;
/// The most that a stamp takes.
pub(super) const STAMP_BITS: usize = 2 * NUMBER_BITS as usize + 1 + 2 * 28;

/// One stamp and its answer, in this end's time and the peer's.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Exchange {
    pub(crate) sent_at: Duration,
    pub(crate) answered_at: Duration,
    /// How long the peer had the stamp before it answered.
    pub(crate) held: Duration,
    /// When the peer answered: this long after the start of that tick.
    pub(crate) phase: Duration,
    pub(crate) tick: u64,
}

pub(super) struct Pings {
    sent_at: [Option<Duration>; 1 << NUMBER_BITS],
    next_number: usize,
    /// The peer's last stamp and when it came.
    to_echo: Option<(u64, Duration)>,
    /// On a client that has begun: when the next stamp is due, and how many went before it.
    schedule: Option<(Duration, u32)>,
    /// No stamp waits for over [`EAGER_INTERVAL`].
    pub(super) is_eager: bool,
    pub(super) exchange: Option<Exchange>,
    pub(super) ping: Duration,
    pub(super) jitter: Duration,
    last_sample: Option<Duration>,
    /// This update follows a suspension, so how long the stamps that it reads waited is unknown.
    was_suspended: bool,
}

fn in_units(time: Duration) -> u64 {
    (time.saturating_add(UNIT / 2).as_micros() / UNIT.as_micros()).min(u64::MAX.into()) as u64
}

impl Pings {
    pub(super) fn new() -> Self {
        Self {
            sent_at: [None; _],
            next_number: 0,
            to_echo: None,
            schedule: None,
            is_eager: false,
            exchange: None,
            ping: Duration::ZERO,
            jitter: Duration::ZERO,
            last_sample: None,
            was_suspended: false,
        }
    }

    /// Sends stamps from now on, quickly at first so that a clock is soon right.
    pub(super) fn start(&mut self, now: Duration) {
        // Time has been lost somewhere, which spoils the stamps that are on their way.
        self.sent_at.fill(None);
        self.schedule = Some((now, 0));
    }

    /// Abandons the exchanges that span a suspension, which would measure it as a round trip.
    pub(super) fn begin_update(&mut self, now: Duration, was_suspended: bool) {
        self.was_suspended = was_suspended;
        if was_suspended {
            self.sent_at.fill(None);
            self.to_echo = None;
            self.schedule = self.schedule.map(|_| (now, 0));
        }
    }

    pub(super) fn is_due(&self, now: Duration) -> bool {
        self.schedule.map_or(self.to_echo.is_some(), |(due, _)| now >= due)
    }

    pub(super) fn write(&mut self, now: Duration, phase: Duration, writer: &mut BitWriter) {
        writer.write(self.next_number as u64, NUMBER_BITS);
        self.sent_at[self.next_number] = Some(now);
        self.next_number = (self.next_number + 1) % self.sent_at.len();
        writer.write_golomb(in_units(phase).min(MAX_PHASE as u64), TIME_ORDER);
        let echo = self.to_echo.take().map(|(number, came)| (number, in_units(now - came)));
        let echo = echo.filter(|(_, held)| *held <= MAX_HELD as u64);
        writer.flag(echo.is_some());
        if let Some((number, held)) = echo {
            writer.write(number, NUMBER_BITS);
            writer.write_golomb(held, TIME_ORDER);
        }
        if let Some((due, sent)) = &mut self.schedule {
            let interval = match *sent {
                0..2 => 100,
                // On a steady link, more samples would only say the same.
                _ if self.last_sample.is_some() && self.jitter < UNIT => 1000,
                2..10 => 100,
                10..34 => 250,
                _ => 1000,
            };
            let interval = if self.is_eager { interval.min(EAGER_INTERVAL) } else { interval };
            (*due, *sent) =
                (now.saturating_add(Duration::from_millis(interval)), sent.saturating_add(1));
        }
    }

    pub(super) fn read(
        &mut self,
        came: Duration,
        tick: u64,
        reader: &mut BitReader,
    ) -> Result<(), Malformed> {
        let stamp = reader.read(NUMBER_BITS)?;
        self.to_echo = (!self.was_suspended).then_some((stamp, came));
        let phase = UNIT * reader.read_up_to(MAX_PHASE, TIME_ORDER)? as u32;
        if !reader.flag()? {
            return Ok(());
        }
        let number = reader.read(NUMBER_BITS)? as usize;
        let held = UNIT * reader.read_up_to(MAX_HELD, TIME_ORDER)? as u32;
        if let Some(sent_at) = self.sent_at[number].take()
            && came.saturating_sub(sent_at) <= MAX_ROUND_TRIP + held
        {
            self.exchange = Some(Exchange { sent_at, answered_at: came, held, phase, tick });
            self.sample(came.saturating_sub(sent_at).saturating_sub(held));
        }
        Ok(())
    }

    /// The jitter is that of RFC 3550: the smoothed difference between samples in a row.
    fn sample(&mut self, round_trip: Duration) {
        let Some(last) = self.last_sample.replace(round_trip) else {
            self.ping = round_trip;
            return;
        };
        self.ping = self.ping / 4 * 3 + round_trip / 4;
        self.jitter = self.jitter / 8 * 7 + last.abs_diff(round_trip) / 8;
    }
}
