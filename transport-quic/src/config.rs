//! The driver's settings.

use std::time::Duration;

/// Settings for [`Self::listen`] and [`Self::connect`]. Start from `default()`, or load it with
/// serde, as a [`netrole::ServerConfig`] is. No method panics.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct QuicConfig {
    pub(crate) datagrams: bool,
    #[serde(with = "humantime_serde")]
    pub(crate) handshake_timeout: Duration,
    #[serde(with = "humantime_serde")]
    pub(crate) idle_timeout: Duration,
    pub(crate) max_handshakes: u16,
    pub(crate) max_handshakes_per_address: u16,
    pub(crate) io_threads: u8,
    /// Kept without the feature too, so that one file suits every build.
    pub(crate) allowed_origins: Option<Vec<String>>,
}

impl Default for QuicConfig {
    fn default() -> Self {
        Self {
            datagrams: true,
            handshake_timeout: Duration::from_secs(5),
            idle_timeout: Duration::from_secs(30),
            max_handshakes: 1024,
            max_handshakes_per_address: 256,
            io_threads: 1,
            allowed_origins: None,
        }
    }
}

impl QuicConfig {
    /// Whether this end has QUIC datagrams. If either has not, each packet goes on a stream of its
    /// own. The default is to have them. A listener without them takes no browsers.
    pub fn datagrams(self, datagrams: bool) -> Self {
        Self { datagrams, ..self }
    }

    /// How long QUIC's handshake may take. The default is 5 s, which leaves half of a client's
    /// `timeout` for a [`Fallback`](netrole::transport::Fallback). At zero no handshake has time to
    /// finish. A silent peer also ends it after [`Self::idle_timeout`].
    ///
    /// A process has 64 handshakes with one server under way at most. The wait of the others counts
    /// only while the server answers none.
    pub fn handshake_timeout(self, handshake_timeout: Duration) -> Self {
        Self { handshake_timeout, ..self }
    }

    /// How long the peer's driver may be silent. The default is 30 s. Keep-alives go out six times
    /// in it, even while the game does not update.
    ///
    /// It is clamped to between 100 ms and a day, and the shorter of the two ends' applies to both.
    pub fn idle_timeout(self, idle_timeout: Duration) -> Self {
        Self { idle_timeout, ..self }
    }

    /// How many handshakes a listener has under way at once. The default is 1,024. Zero refuses
    /// everybody.
    pub fn max_handshakes(self, max_handshakes: u16) -> Self {
        Self { max_handshakes, ..self }
    }

    /// How many of those may be from one IPv4 address or IPv6 /64. The default is 256. Zero refuses
    /// everybody.
    pub fn max_handshakes_per_address(self, max_handshakes_per_address: u16) -> Self {
        Self { max_handshakes_per_address, ..self }
    }

    /// How many threads share a listener's handshakes, encryption and sending. The default is one,
    /// which costs least for each packet. Zero counts as one.
    pub fn io_threads(self, io_threads: u8) -> Self {
        Self { io_threads, ..self }
    }

    /// The only web pages that may connect, such as `https://example.org`. By default any may,
    /// and with an empty list none. Others are refused with a reason. It does not keep out programs,
    /// which can claim any origin.
    #[cfg(feature = "webtransport")]
    pub fn allowed_origins(self, origins: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { allowed_origins: Some(origins.into_iter().map(Into::into).collect()), ..self }
    }
}
