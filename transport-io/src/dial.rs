//! Tries the addresses of a name.

use std::net::SocketAddr;
use std::time::Duration;

use netrole::{Cause, Disconnect};
use tokio::task::JoinSet;

/// A name may have addresses that lead nowhere, so each gets this head start on the next.
const STAGGER: Duration = Duration::from_millis(250);
const MAX_ADDRESSES: usize = 8;

/// The reason that allows a fallback.
pub fn unreachable(error: impl ToString) -> Disconnect {
    Disconnect::new(Cause::Unreachable, error.to_string())
}

/// The first attempt that gets an answer decides, so that a bad certificate is reported at once.
pub async fn dial_addresses<T, F>(
    host: &str,
    port: u16,
    attempt: impl Fn(SocketAddr) -> F,
) -> Result<T, Disconnect>
where
    T: Send + 'static,
    F: Future<Output = Result<T, Disconnect>> + Send + 'static,
{
    let addresses = tokio::net::lookup_host((host, port))
        .await
        .map_err(|error| unreachable(format!("cannot resolve {host}: {error}")))?;
    let mut attempts = JoinSet::new();
    for (index, address) in (0..).zip(addresses.take(MAX_ADDRESSES)) {
        let attempt = attempt(address);
        attempts.spawn(async move {
            tokio::time::sleep(STAGGER * index).await;
            attempt.await
        });
    }
    let mut failure = unreachable(format!("{host} has no address"));
    while let Some(outcome) = attempts.join_next().await {
        match outcome.map_err(unreachable)? {
            Err(reason) if reason.cause() == Cause::Unreachable => failure = reason,
            answer => return answer,
        }
    }
    Err(failure)
}
