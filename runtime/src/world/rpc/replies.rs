//! The results of RPCs that return a value.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use crate::schema::ClientId;
use crate::sync::lock;
use crate::wire::{BitReader, Malformed, Rule, Version, Wire};

/// Why an RPC gave no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ReplyError {
    /// No reply came in time. The RPC may have run, or may still run. The time does not run while
    /// a client is resuming.
    #[error("no reply came in time")]
    TimedOut,
    /// The other end did not run it: the caller is not the owner, the actor is gone or the
    /// validator said no. Also given when the result was too large to send.
    #[error("the call was refused")]
    Refused,
    /// The connection ended first.
    #[error("the connection ended")]
    Disconnected,
    /// The call was never sent. `drain_errors` has the reason.
    #[error("the call could not be sent")]
    NotSent,
}

type Outcome<R> = Arc<Mutex<Option<Result<R, ReplyError>>>>;

/// The result of an RPC, when it comes.
#[derive(Debug)]
#[must_use = "poll it for the result, or drop it with `let _ =`"]
pub struct Reply<R>(Outcome<R>);

impl<R> Reply<R> {
    /// A reply that is there already.
    #[doc(hidden)]
    pub fn ready(result: Result<R, ReplyError>) -> Self {
        Self(Arc::new(Mutex::new(Some(result))))
    }

    /// Takes the result if it has come. It is given once; before and after that, `None`.
    pub fn poll(&mut self) -> Option<Result<R, ReplyError>> {
        lock(&self.0).take()
    }
}

type Completion =
    Box<dyn FnOnce(Result<&mut BitReader, ReplyError>) -> Result<(), Malformed> + Send + Sync>;

/// The client that is to answer, or `None` for the server, and the request id.
type RequestKey = (Option<ClientId>, u64);

/// The replies that this machine is waiting for.
#[derive(Default)]
pub(crate) struct PendingReplies {
    /// Each with its deadline, and its timeout in ticks.
    completions: BTreeMap<RequestKey, (u64, u64, Completion)>,
    /// Peers that may resume. Their replies do not time out until they have.
    interrupted: BTreeSet<Option<ClientId>>,
    deadlines: BTreeSet<(u64, RequestKey)>,
    /// The last request id for each peer. One counter for all would reveal the calls to others.
    issued: BTreeMap<Option<ClientId>, u64>,
}

impl PendingReplies {
    /// Returns the reply and the request id that its answer will bear.
    pub(crate) fn expect<R: Wire<Q> + Send, Q: Copy + Send + Sync + 'static>(
        &mut self,
        (rule, version): (Rule<Q>, Version),
        from: Option<ClientId>,
        tick: u64,
        timeout: u64,
    ) -> (Reply<R>, u64) {
        let deadline = tick + timeout;
        let issued = self.issued.entry(from).or_default();
        *issued += 1;
        let outcome = Outcome::default();
        let reply = Reply(Arc::clone(&outcome));
        let completion: Completion = Box::new(move |answer| {
            let decoded = answer.map(|reader| {
                reader.version = version;
                let repr = R::read(rule, reader)?;
                reader.finish()?;
                R::restore(rule, &repr)
            });
            let (result, verdict) = match decoded {
                Ok(Ok(value)) => (Ok(value), Ok(())),
                Ok(Err(malformed)) => (Err(ReplyError::Disconnected), Err(malformed)),
                Err(error) => (Err(error), Ok(())),
            };
            *lock(&outcome) = Some(result);
            verdict
        });
        self.completions.insert((from, *issued), (deadline, timeout, completion));
        self.deadlines.insert((deadline, (from, *issued)));
        (reply, *issued)
    }

    /// An answer that nobody waits for any more is ignored.
    pub(crate) fn complete(
        &mut self,
        from: Option<ClientId>,
        request: u64,
        answer: Result<&mut BitReader, ReplyError>,
    ) -> Result<(), Malformed> {
        let Some((deadline, _, completion)) = self.completions.remove(&(from, request)) else {
            return Ok(());
        };
        self.deadlines.remove(&(deadline, (from, request)));
        completion(answer)
    }

    fn fail(&mut self, (from, request): RequestKey, error: ReplyError) {
        // Only decoding can go wrong, and there is nothing to decode.
        let _ = self.complete(from, request, Err(error));
    }

    pub(crate) fn expire(&mut self, tick: u64) {
        while self.deadlines.first().is_some_and(|(deadline, _)| *deadline <= tick) {
            if let Some((_, key @ (from, _))) = self.deadlines.pop_first()
                && !self.interrupted.contains(&from)
            {
                self.fail(key, ReplyError::TimedOut);
            }
        }
    }

    pub(crate) fn interrupt(&mut self, from: Option<ClientId>) {
        self.interrupted.insert(from);
    }

    /// Restarts the timeout of each reply that this peer owes.
    pub(crate) fn resume(&mut self, from: Option<ClientId>, tick: u64) {
        self.interrupted.remove(&from);
        for (key, (deadline, timeout, _)) in
            self.completions.range_mut((from, 0)..=(from, u64::MAX))
        {
            self.deadlines.remove(&(std::mem::replace(deadline, tick + *timeout), *key));
            self.deadlines.insert((*deadline, *key));
        }
    }

    pub(crate) fn fail_all_from(&mut self, from: Option<ClientId>) {
        while let Some((key, _)) = self.completions.range((from, 0)..=(from, u64::MAX)).next() {
            self.fail(*key, ReplyError::Disconnected);
        }
        self.issued.remove(&from);
        self.interrupted.remove(&from);
    }
}

impl Drop for PendingReplies {
    fn drop(&mut self) {
        while let Some(key) = self.completions.keys().next() {
            self.fail(*key, ReplyError::Disconnected);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::Exact;

    #[test]
    fn an_interruption_stops_the_timeouts_of_one_peer_and_resuming_restarts_them() {
        let (ann, bob, mut pending) =
            (Some(ClientId(1)), Some(ClientId(2)), PendingReplies::default());
        let mut replies = [ann, bob].map(|from| {
            pending.expect::<u8, _>((Rule::new(Exact), Version::NEWEST), from, 0, 10).0
        });
        let mut poll = || replies.each_mut().map(Reply::poll);
        pending.interrupt(ann);
        pending.expire(10);
        assert_eq!(poll(), [None, Some(Err(ReplyError::TimedOut))]);
        pending.resume(ann, 20);
        pending.expire(29);
        assert_eq!(poll(), [None, None]);
        pending.expire(30);
        assert_eq!(poll(), [Some(Err(ReplyError::TimedOut)), None]);
    }
}
