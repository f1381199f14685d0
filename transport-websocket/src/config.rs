//! The driver's settings.

use std::time::Duration;

/// Settings for listening and connecting. Start from `default()`, or load it with serde, as a
/// [`netrole::ServerConfig`] is. No method panics.
///
/// ```
/// let listener = netrole_websocket::WebSocketConfig::default()
///     .trusted_proxies(["127.0.0.1"])
///     .allowed_origins(["https://example.org"])
///     .listen_unencrypted("127.0.0.1:0")?;
/// # Ok::<(), netrole_websocket::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct WebSocketConfig {
    #[serde(with = "humantime_serde")]
    pub(crate) handshake_timeout: Duration,
    #[serde(with = "humantime_serde")]
    pub(crate) idle_timeout: Duration,
    pub(crate) max_handshakes: u16,
    pub(crate) max_handshakes_per_address: u16,
    pub(crate) io_threads: u8,
    pub(crate) allowed_origins: Option<Vec<String>>,
    pub(crate) trusted_proxies: Vec<String>,
}

impl Default for WebSocketConfig {
    fn default() -> Self {
        Self {
            handshake_timeout: Duration::from_secs(5),
            idle_timeout: Duration::from_secs(30),
            max_handshakes: 1024,
            max_handshakes_per_address: 256,
            io_threads: 1,
            allowed_origins: None,
            trusted_proxies: Vec::new(),
        }
    }
}

impl WebSocketConfig {
    /// How long the handshakes of TCP, TLS and HTTP may take together. The default is 5 s.
    pub fn handshake_timeout(self, handshake_timeout: Duration) -> Self {
        Self { handshake_timeout, ..self }
    }

    /// How long the peer's driver may be silent. The default is 30 s, and it is clamped to between
    /// 100 ms and a day. Pings go out six times in it, even while the game does not update.
    pub fn idle_timeout(self, idle_timeout: Duration) -> Self {
        Self { idle_timeout, ..self }
    }

    /// How many handshakes a listener has under way at once. The default is 1,024. Zero refuses
    /// everybody.
    pub fn max_handshakes(self, max_handshakes: u16) -> Self {
        Self { max_handshakes, ..self }
    }

    /// How many of those may be from one IPv4 address or IPv6 /64, unless it is a trusted proxy's.
    /// The default is 256. Zero refuses everybody else.
    ///
    /// Past either limit TCP is closed without a reason, so the client finds the server unreachable.
    /// As many connections again may wait a second for their peer to close, once they have said why
    /// they have ended. The rest close at once.
    pub fn max_handshakes_per_address(self, max_handshakes_per_address: u16) -> Self {
        Self { max_handshakes_per_address, ..self }
    }

    /// How many threads share a listener's connections. The default is one, which costs least for
    /// each packet. Zero counts as one.
    pub fn io_threads(self, io_threads: u8) -> Self {
        Self { io_threads, ..self }
    }

    /// The only web pages that may connect, such as `https://example.org`. By default any may,
    /// and with an empty list none. Others are refused with a reason. It does not keep out programs,
    /// which can claim any origin.
    pub fn allowed_origins(self, origins: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { allowed_origins: Some(origins.into_iter().map(Into::into).collect()), ..self }
    }

    /// The addresses or networks, such as `10.0.0.0/8`, of proxies that add their client to
    /// `X-Forwarded-For`. The server then sees that client's address, with the port 0 unless the
    /// header has one, and applies its limits to it. By default there are none, and the header is ignored.
    pub fn trusted_proxies(self, proxies: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { trusted_proxies: proxies.into_iter().map(Into::into).collect(), ..self }
    }
}
