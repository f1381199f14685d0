//! Paces a process's handshakes with one server.
//!
//! Hundreds of bots that dial at once would pass the server's limit for their address, overflow its
//! socket in step, and on a busy machine all run out of time together.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use netrole::Disconnect;
use netrole::transport::Mailbox;
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

use crate::{lock, unreachable};

const MAX_HANDSHAKES: usize = 64;

/// The handshakes of one driver with one server.
#[derive(Debug)]
pub struct Dials {
    driver: &'static str,
    turns: Semaphore,
    answered_at: Mutex<Option<Instant>>,
}

impl Dials {
    /// `driver` is its name in a reason.
    pub fn to(driver: &'static str, host: &str, port: u16) -> Arc<Self> {
        type Key = (&'static str, String, u16);
        static ALL: Mutex<BTreeMap<Key, Weak<Dials>>> = Mutex::new(BTreeMap::new());
        let mut all = lock(&ALL);
        all.retain(|_, dials| dials.strong_count() > 0);
        let known = all.entry((driver, host.to_owned(), port)).or_default();
        known.upgrade().unwrap_or_else(|| {
            let turns = Semaphore::new(MAX_HANDSHAKES);
            let dials = Arc::new(Self { driver, turns, answered_at: Mutex::new(None) });
            *known = Arc::downgrade(&dials);
            dials
        })
    }

    /// Runs a handshake in its turn. If it fails, takes too long or is no longer wanted, the mailbox
    /// has the reason. The wait for a turn counts only while the server answers nobody.
    pub async fn shake_hands<T>(
        self: Arc<Self>,
        mailbox: &Mailbox,
        limit: Duration,
        handshake: impl Future<Output = Result<T, Disconnect>>,
    ) -> Option<T> {
        let no_answer = || unreachable(format!("{} had no answer in {limit:?}", self.driver));
        let in_turn = async {
            let _turn = self.turns.acquire().await;
            let answer = timeout(limit, handshake).await.map_err(|_| no_answer())??;
            *lock(&self.answered_at) = Some(Instant::now());
            Ok(answer)
        };
        let outcome = tokio::select! {
            outcome = in_turn => outcome,
            () = self.silence(limit) => Err(no_answer()),
            reason = mailbox.ended() => Err(reason),
        };
        outcome.map_err(|reason| mailbox.end(reason)).ok()
    }

    async fn silence(&self, limit: Duration) {
        let mut since = Instant::now();
        loop {
            sleep(limit.saturating_sub(since.elapsed())).await;
            match *lock(&self.answered_at) {
                Some(answered_at) if answered_at > since => since = answered_at,
                _ => return,
            }
        }
    }
}
