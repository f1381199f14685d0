//! The driver's settings.

use std::time::Duration;

/// Settings for [`Self::listen_unencrypted`] and [`Self::connect_unencrypted`]. Start from
/// `default()`, or load it with serde, as a [`netrole::ServerConfig`] is. No method panics or
/// clamps, and a timeout of `Duration::MAX` never ends.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct UdpConfig {
    #[serde(with = "humantime_serde")]
    pub(crate) handshake_timeout: Duration,
    #[serde(with = "humantime_serde")]
    pub(crate) idle_timeout: Duration,
    pub(crate) max_connections: usize,
}

impl Default for UdpConfig {
    fn default() -> Self {
        Self {
            handshake_timeout: Duration::from_secs(4),
            idle_timeout: Duration::from_secs(30),
            max_connections: 4096,
        }
    }
}

impl UdpConfig {
    /// How long a client tries to reach the server. The default is 4 s, shared evenly among the
    /// first four addresses of a name. At zero the server is unreachable.
    pub fn handshake_timeout(self, handshake_timeout: Duration) -> Self {
        Self { handshake_timeout, ..self }
    }

    /// How long the peer's driver may be silent. The default is 30 s. It speaks each second, even
    /// while its game does not update, so a second or less ends healthy connections when they are quiet.
    pub fn idle_timeout(self, idle_timeout: Duration) -> Self {
        Self { idle_timeout, ..self }
    }

    /// How many connections a listener keeps, admitted or not. The default is 4,096. Zero refuses
    /// everybody.
    pub fn max_connections(self, max_connections: usize) -> Self {
        Self { max_connections, ..self }
    }
}
