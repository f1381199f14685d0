//! What a client knows of a server that is draining.

use std::time::Duration;

use super::Client;

/// A server's word that it will stop, from [`Client::shutdown_warning`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ShutdownWarning<'a> {
    /// How long it is until this client is logged out, by [`Client::server_time`].
    pub time_left: Duration,
    /// The server's own text, of 1,000 bytes at most. It may have control characters.
    pub message: &'a str,
}

impl Client {
    /// What the server said in its last call of [`Server::drain`](crate::Server::drain), until the connection ends.
    ///
    /// ```
    /// # use netrole::prelude::*;
    /// fn banner(client: &Client) -> Option<String> {
    ///     let warning = client.shutdown_warning()?;
    ///     Some(format!("The server stops in {} s. {}", warning.time_left.as_secs(), warning.message))
    /// }
    /// ```
    pub fn shutdown_warning(&self) -> Option<ShutdownWarning<'_>> {
        let (deadline, message) = self.mirror.draining().filter(|_| self.ended.is_none())?;
        let deadline = Duration::try_from_secs_f64(self.world.seconds_at(deadline));
        let time_left = deadline.unwrap_or(Duration::MAX).saturating_sub(self.server_time());
        Some(ShutdownWarning { time_left, message })
    }
}
