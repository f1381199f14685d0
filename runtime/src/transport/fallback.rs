//! A second way to a server, for when the first leads nowhere.

use std::fmt::{self, Debug, Display};
use std::time::Duration;

use bytes::Bytes;

use super::{Cause, Connection, Disconnect, forward_to};

type Dial = Box<dyn FnOnce() -> Result<Box<dyn Connection>, String> + Send + Sync>;

/// Tries one connection, and another if that ends with [`Cause::Unreachable`]. No other cause
/// makes it fall back, so a certificate that is not trusted never does. Nest it for a longer list.
///
/// Whoever can drop packets can force the fallback, so a game is only as private as its last way.
pub struct Fallback {
    current: Box<dyn Connection>,
    next: Option<Dial>,
    first_failure: Option<Disconnect>,
}

impl Fallback {
    /// `second` is called only if it is needed.
    pub fn new<C: Connection, E: Display>(
        first: impl Connection,
        second: impl FnOnce() -> Result<C, E> + Send + Sync + 'static,
    ) -> Self {
        let next: Dial = Box::new(|| Ok(Box::new(second().map_err(|error| error.to_string())?)));
        Self { current: Box::new(first), next: Some(next), first_failure: None }
    }
}

impl Connection for Fallback {
    fn send(&mut self, packet: &[u8]) {
        self.current.send(packet);
    }

    fn receive(&mut self) -> Result<Option<Bytes>, Disconnect> {
        let reason = match self.current.receive() {
            Err(reason) if reason.cause() == Cause::Unreachable => reason,
            other => return other,
        };
        let both = |first: &Disconnect, second: &str| {
            Disconnect::new(Cause::Unreachable, format!("{}; then {second}", first.message()))
        };
        match self.next.take().map(|dial| dial()) {
            Some(Ok(next)) => (self.current, self.first_failure) = (next, Some(reason)),
            Some(Err(error)) => return Err(both(&reason, &error)),
            None => {
                return Err(self
                    .first_failure
                    .as_ref()
                    .map_or(reason.clone(), |first| both(first, reason.message())));
            }
        }
        Ok(None)
    }

    fn max_packet_size(&self) -> usize {
        self.current.max_packet_size()
    }

    fn close(&mut self, reason: &Disconnect) {
        self.next = None;
        self.current.close(reason);
    }

    fn flush(&mut self) {
        self.current.flush();
    }

    fn last_packet_age(&self) -> Duration {
        self.current.last_packet_age()
    }

    forward_to!(self => self.current);
}

impl Debug for Fallback {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Fallback").field("path", &self.path()).finish_non_exhaustive()
    }
}
