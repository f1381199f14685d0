//! Why a connection ended, in a form that both ends can read.

use std::fmt::{self, Display, Write};

/// The kind of reason for which a connection ended.
// The numbers are on the wire, and are read by peers of other protocol versions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Cause {
    /// The driver failed, or the peer gave a reason that this build does not know.
    Transport = 0,
    /// The client chose to leave.
    Left = 1,
    /// The server stopped.
    Shutdown = 2,
    /// The game removed the client.
    Kicked = 3,
    /// The game did not admit the client.
    Refused = 4,
    /// The server has as many clients as it allows.
    Full = 5,
    /// The two builds differ in protocol or schema.
    Incompatible = 6,
    /// The peer stopped answering.
    TimedOut = 7,
    /// The peer sent something that the protocol does not allow.
    Malformed = 8,
    /// More reliable data was waiting than a connection may hold.
    Overloaded = 9,
    /// The client went past one of the server's limits.
    OverLimit = 10,
    /// The server could not be reached, so nothing was sent to it.
    Unreachable = 11,
    /// The server did not prove that it is the one that the client trusts.
    Untrusted = 12,
    /// The client tried to resume a session that is over.
    Expired = 13,
    /// The client has an older [version](crate::Schema::version) of the game than the server accepts.
    Outdated = 14,
}

impl Cause {
    /// Whether the network is to blame, so that another connection may fare better.
    pub(crate) fn is_accident(self) -> bool {
        matches!(self, Self::Transport | Self::TimedOut | Self::Unreachable)
    }
}

const CAUSES: [(Cause, &str); 15] = [
    (Cause::Transport, "the transport failed"),
    (Cause::Left, "the client left"),
    (Cause::Shutdown, "the server shut down"),
    (Cause::Kicked, "kicked"),
    (Cause::Refused, "refused"),
    (Cause::Full, "the server is full"),
    (Cause::Incompatible, "incompatible builds"),
    (Cause::TimedOut, "timed out"),
    (Cause::Malformed, "malformed data"),
    (Cause::Overloaded, "overloaded"),
    (Cause::OverLimit, "over a limit"),
    (Cause::Unreachable, "the server cannot be reached"),
    (Cause::Untrusted, "the server is not trusted"),
    (Cause::Expired, "the session has expired"),
    (Cause::Outdated, "the game is out of date"),
];

/// The reason for which a connection ended.
///
/// The message may be the peer's text. `Display` escapes its control characters, so it is safe to
/// print or log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Disconnect {
    cause: Cause,
    message: String,
}

impl Disconnect {
    /// Short enough to fit one packet of any real network.
    pub(crate) const MAX_MESSAGE_BYTES: usize = 1000;

    /// A reason with a message for people, which is cut to 1,000 bytes.
    pub fn new(cause: Cause, message: impl Into<String>) -> Self {
        let mut message = message.into();
        message.truncate(message.floor_char_boundary(Self::MAX_MESSAGE_BYTES));
        Self { cause, message }
    }

    /// The kind of reason.
    pub fn cause(&self) -> Cause {
        self.cause
    }

    /// The details, as they were written. May be empty.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The form in which a driver carries the reason: at most 1,001 bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        [&[self.cause as u8], self.message.as_bytes()].concat()
    }

    /// Reads [`Self::to_bytes`]. Any bytes give some reason.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        let (code, message) = bytes.split_first().unwrap_or((&0, &[]));
        let cause = CAUSES.get(usize::from(*code)).map_or(Cause::Transport, |(cause, _)| *cause);
        Self::new(cause, String::from_utf8_lossy(message))
    }
}

impl Display for Disconnect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(CAUSES[self.cause as usize].1)?;
        if !self.message.is_empty() {
            f.write_str(": ")?;
        }
        self.message.chars().try_for_each(|c| match c {
            '"' | '\'' | '\\' => f.write_char(c),
            _ => write!(f, "{}", c.escape_debug()),
        })
    }
}

impl std::error::Error for Disconnect {}
