//! Several transports to one server, of which the first to answer is used.

use std::collections::VecDeque;
use std::fmt::{self, Debug, Display};
use std::net::SocketAddr;
use std::time::Duration;

use bytes::Bytes;

use super::{Cause, Connection, Disconnect, MIN_PACKET_SIZE, Path};

/// Long enough for QUIC to repeat a lost handshake packet, since a lossy link suits TCP worst.
const HEAD_START: Duration = Duration::from_secs(1);
const MAX_HELD_PACKETS: usize = 64;

type Dial = Box<dyn FnOnce() -> Result<Box<dyn Connection>, String> + Send + Sync>;

enum Attempt {
    Untried(Dial),
    Open(Box<dyn Connection>),
    Failed(Disconnect),
}

/// Tries transports in order. The next starts when the last one has had no answer for a
/// [head start](Self::head_start), or ends with [`Cause::Unreachable`]. The first to be answered is
/// used, and no packet goes to any other.
///
/// Any other ending rules out all later transports, so a certificate that is not trusted never
/// leads to a fallback. Whoever can drop packets can force one, so a game is only as private as its
/// last transport.
///
/// A connection without [`Connection::dialling_for`] counts as answered as soon as it is dialled, and
/// the list goes on only if it fails. A wrapper around one in the list should forward that method.
///
/// ```
/// use netrole::transport::{Connection, Fallback};
/// # use netrole::memory::{Hub, MemoryConnection};
/// # fn dial_quic() -> Result<MemoryConnection, String> { Ok(Hub::new().dial()) }
/// # fn dial_websocket() -> Result<MemoryConnection, String> { Ok(Hub::new().dial()) }
///
/// fn dial() -> Result<impl Connection, String> {
///     Ok(Fallback::first(dial_quic()?).then(dial_websocket))
/// }
/// ```
pub struct Fallback {
    attempts: Vec<Attempt>,
    /// The index of the attempt that was answered.
    chosen: Option<usize>,
    head_start: Duration,
    /// What was sent before that. A server that got it twice would admit two clients.
    held: VecDeque<Vec<u8>>,
}

impl Fallback {
    /// The start of a list, which [`Self::then`] continues.
    pub fn first(connection: impl Connection) -> Self {
        Self {
            chosen: connection.dialling_for().is_none().then_some(0),
            attempts: vec![Attempt::Open(Box::new(connection))],
            head_start: HEAD_START,
            held: VecDeque::new(),
        }
    }

    /// A list of two without racing: `second` is called only once `first` has failed.
    pub fn new<C: Connection, E: Display>(
        first: impl Connection,
        second: impl FnOnce() -> Result<C, E> + Send + Sync + 'static,
    ) -> Self {
        Self::first(first).then(second).head_start(Duration::MAX)
    }

    /// Adds a transport to the end of the list. `dial` is called only if it is needed, and an error
    /// from it counts as unreachable.
    #[must_use]
    pub fn then<C: Connection, E: Display>(
        mut self,
        dial: impl FnOnce() -> Result<C, E> + Send + Sync + 'static,
    ) -> Self {
        let dial: Dial = Box::new(|| Ok(Box::new(dial().map_err(|error| error.to_string())?)));
        self.attempts.push(Attempt::Untried(dial));
        self
    }

    /// How long a transport may go without an answer before the next starts beside it. The default
    /// is a second.
    #[must_use]
    pub fn head_start(self, head_start: Duration) -> Self {
        Self { head_start, ..self }
    }

    fn connection(&self) -> Option<&dyn Connection> {
        match &self.attempts[self.chosen?] {
            Attempt::Open(connection) => Some(connection),
            _ => None,
        }
    }

    fn connection_mut(&mut self) -> Option<&mut dyn Connection> {
        match &mut self.attempts[self.chosen?] {
            Attempt::Open(connection) => Some(connection),
            _ => None,
        }
    }

    fn open_connections(&self) -> impl Iterator<Item = &dyn Connection> {
        self.attempts.iter().filter_map(|attempt| match attempt {
            Attempt::Open(connection) => Some(&**connection),
            _ => None,
        })
    }

    /// Starts the attempts that are due, and chooses the first that has been answered.
    fn race(&mut self) {
        let mut is_next_due = true;
        for index in 0..self.attempts.len() {
            let attempt = &mut self.attempts[index];
            if is_next_due {
                attempt.start();
            }
            if let Attempt::Open(connection) = attempt {
                let Some(waited) = connection.dialling_for() else { return self.choose(index) };
                match connection.receive() {
                    Ok(_) => is_next_due = waited >= self.head_start,
                    Err(reason) => *attempt = Attempt::Failed(reason),
                }
            }
            if matches!(attempt, Attempt::Failed(reason) if reason.cause() != Cause::Unreachable) {
                return self.attempts.truncate(index + 1);
            }
        }
    }

    fn choose(&mut self, chosen: usize) {
        self.chosen = Some(chosen);
        for attempt in &self.attempts[..chosen] {
            match attempt {
                Attempt::Failed(reason) => tracing::info!("falling back, because {reason}"),
                _ => tracing::info!("falling back, because a transport has had no answer"),
            }
        }
        for (index, attempt) in self.attempts.iter_mut().enumerate() {
            let Attempt::Open(connection) = attempt else { continue };
            if index == chosen {
                self.held.drain(..).for_each(|packet| connection.send(&packet));
                connection.flush();
            } else {
                connection.close(&Disconnect::new(Cause::Left, "another transport was quicker"));
                *attempt = Attempt::Failed(Disconnect::new(Cause::Unreachable, "no answer"));
            }
        }
    }

    /// The reason for the end, once every attempt has failed.
    fn failure(&self) -> Option<Disconnect> {
        let mut messages = Vec::new();
        for attempt in &self.attempts {
            let Attempt::Failed(reason) = attempt else { return None };
            if reason.cause() != Cause::Unreachable {
                return Some(reason.clone());
            }
            messages.push(reason.message());
        }
        Some(Disconnect::new(Cause::Unreachable, messages.join("; then ")))
    }
}

impl Attempt {
    fn start(&mut self) {
        let failed = |message| Self::Failed(Disconnect::new(Cause::Unreachable, message));
        *self = match std::mem::replace(self, failed(String::new())) {
            Self::Untried(dial) => dial().map_or_else(failed, Self::Open),
            started => started,
        };
    }
}

impl Connection for Fallback {
    fn send(&mut self, packet: &[u8]) {
        if let Some(connection) = self.connection_mut() {
            return connection.send(packet);
        }
        if self.held.len() == MAX_HELD_PACKETS {
            self.held.pop_front();
        }
        self.held.push_back(packet.to_vec());
    }

    fn receive(&mut self) -> Result<Option<Bytes>, Disconnect> {
        loop {
            if self.chosen.is_none() {
                self.race();
            }
            let (Some(chosen), Some(connection)) = (self.chosen, self.connection_mut()) else {
                return self.failure().map_or(Ok(None), Err);
            };
            match connection.receive() {
                // A driver without `dialling_for` is chosen before it is known to lead anywhere.
                Err(reason) if reason.cause() == Cause::Unreachable => {
                    self.attempts[chosen] = Attempt::Failed(reason);
                    self.chosen = None;
                }
                other => return other,
            }
        }
    }

    fn max_packet_size(&self) -> usize {
        self.open_connections().map(Connection::max_packet_size).min().unwrap_or(MIN_PACKET_SIZE)
    }

    fn close(&mut self, reason: &Disconnect) {
        for attempt in &mut self.attempts {
            match attempt {
                Attempt::Open(connection) => connection.close(reason),
                Attempt::Untried(_) => *attempt = Attempt::Failed(reason.clone()),
                Attempt::Failed(_) => {}
            }
        }
    }

    fn flush(&mut self) {
        if let Some(connection) = self.connection_mut() {
            connection.flush();
        }
    }

    fn last_packet_age(&self) -> Duration {
        self.connection().map_or(Duration::ZERO, Connection::last_packet_age)
    }

    fn dialling_for(&self) -> Option<Duration> {
        let waits = self.open_connections().filter_map(Connection::dialling_for);
        self.chosen.is_none().then(|| waits.max().unwrap_or_default())
    }

    fn remote_address(&self) -> Option<SocketAddr> {
        self.connection()?.remote_address()
    }

    fn path(&self) -> Path {
        self.connection().map_or(Path::Unknown, Connection::path)
    }

    fn has_stream(&self) -> bool {
        self.connection().is_some_and(Connection::has_stream)
    }

    fn send_on_stream(&mut self, bytes: Bytes) {
        if let Some(connection) = self.connection_mut() {
            connection.send_on_stream(bytes);
        }
    }

    fn receive_from_stream(&mut self) -> Option<Bytes> {
        self.connection_mut()?.receive_from_stream()
    }
}

impl Debug for Fallback {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Fallback").field("path", &self.path()).finish_non_exhaustive()
    }
}
