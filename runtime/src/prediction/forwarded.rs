//! What a client knows of the arguments of another client's move, by the server's tick.

use crate::replication::{Clock, Forwarded, InputChange};
use crate::wire::SmallBytes;

/// Changes from further ahead than a client can be are never trimmed by time.
const MAX_CHANGES: usize = 1024;
const MIN_SILENT_TICKS: u64 = 8;

#[derive(Default)]
pub(super) struct ForwardedInput {
    sent_in: u64,
    /// In rising order of their ticks. The last is taken to hold on.
    changes: Vec<InputChange>,
}

fn arguments_in(changes: &[InputChange], tick: u64) -> Option<&SmallBytes> {
    changes.iter().rfind(|change| change.tick <= tick)?.arguments.as_ref()
}

impl ForwardedInput {
    pub(super) fn in_tick(&self, tick: u64) -> Option<&SmallBytes> {
        arguments_in(&self.changes, tick)
    }

    /// Returns the first tick whose arguments are not what they were taken to be.
    pub(super) fn merge(&mut self, Forwarded { sent_in, changes }: Forwarded) -> Option<u64> {
        let first = changes.first().filter(|_| sent_in >= self.sent_in)?.tick;
        let kept = self.changes.partition_point(|change| change.tick < first);
        let ticks = self.changes[kept..].iter().chain(&changes).map(|change| change.tick);
        let surprise =
            ticks.filter(|tick| self.in_tick(*tick) != arguments_in(&changes, *tick)).min();
        self.sent_in = sent_in;
        self.changes.splice(kept.., changes);
        self.changes.drain(..self.changes.len().saturating_sub(MAX_CHANGES));
        surprise
    }

    /// Forgets what has no bearing on the ticks after that of `clock`. The server repeats the arguments of
    /// a move that goes on, so a second without them means that its end was lost.
    pub(super) fn trim(&mut self, Clock { tick, rate }: Clock) {
        if tick.saturating_sub(self.sent_in) > u64::from(rate).max(MIN_SILENT_TICKS) {
            self.changes.clear();
        }
        self.changes
            .drain(..self.changes.partition_point(|change| change.tick <= tick).saturating_sub(1));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn message(sent_in: u64, changes: &[(u64, u8)]) -> Forwarded {
        let change =
            |&(tick, byte): &(u64, u8)| InputChange { tick, arguments: Some([byte][..].into()) };
        Forwarded { sent_in, changes: changes.iter().map(change).collect() }
    }

    #[test]
    fn only_news_is_a_surprise_and_an_overtaken_message_is_ignored() {
        let mut input = ForwardedInput::default();
        assert_eq!(input.merge(message(1, &[(3, 10), (5, 11)])), Some(3));
        assert_eq!(input.merge(message(2, &[(3, 10), (5, 11)])), None);
        assert_eq!(input.merge(message(4, &[(3, 10), (6, 12)])), Some(5));
        assert_eq!(input.merge(message(3, &[(3, 99)])), None);
        input.trim(Clock { tick: 5, rate: 30 });
        assert_eq!([5, 6, 99].map(|tick| input.in_tick(tick).unwrap()[0]), [10, 12, 12]);
        input.trim(Clock { tick: 35, rate: 30 });
        assert_eq!(input.in_tick(99), None);
    }
}
