//! How a listener's handshakes come to nothing.

use std::fmt::Display;
use std::net::SocketAddr;
use std::time::Duration;

/// Why one did.
pub type Failure = Box<dyn std::error::Error + Send + Sync>;

/// Logs a failure. It is quoted, since the peer may have written some of it.
pub fn log_failure(peer: SocketAddr, failure: &dyn Display) {
    tracing::debug!("the handshake of {peer} failed: {:?}", failure.to_string());
}

/// Gives a handshake `time` at most, and logs it if it fails.
pub async fn finish_handshake(
    peer: SocketAddr,
    time: Duration,
    handshake: impl Future<Output = Result<(), Failure>>,
) {
    let outcome = tokio::time::timeout(time, handshake).await;
    if let Err(failure) = outcome.unwrap_or_else(|_| Err("it took too long".into())) {
        log_failure(peer, &failure);
    }
}
