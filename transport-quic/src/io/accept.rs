//! Takes a listener's handshakes, within its limits.

use std::sync::Arc;

use netrole::Disconnect;
use netrole_io::{
    Entrance, Failure, PeerLimit, Place, Spawner, Turn, finish_handshake, log_failure,
};

use super::pump::{self, Pump};
use super::session::Session;
#[cfg(feature = "webtransport")]
use super::webtransport;
use crate::{Error, QuicConfig};

/// With more handshakes than this under way, a peer must first prove that its address is its own.
const MAX_UNVALIDATED_HANDSHAKES: u16 = 64;

pub(crate) struct Acceptor {
    config: QuicConfig,
    handshakes: PeerLimit,
    #[cfg(feature = "webtransport")]
    origins: netrole_io::Origins,
    entrance: Entrance,
    spawner: Spawner,
}

impl Acceptor {
    pub(crate) fn new(
        config: &QuicConfig,
        entrance: Entrance,
        spawner: &Spawner,
    ) -> Result<Self, Error> {
        Ok(Self {
            config: config.clone(),
            handshakes: PeerLimit::new(config.max_handshakes, config.max_handshakes_per_address),
            #[cfg(feature = "webtransport")]
            origins: netrole_io::Origins::new(config.allowed_origins.as_deref())
                .map_err(Error::Origin)?,
            entrance,
            spawner: spawner.clone(),
        })
    }

    /// Runs until the listener is dropped and its connections have ended.
    pub(crate) async fn run(self, endpoint: quinn::Endpoint) {
        // Forged addresses must not use up the turns of real ones.
        let least_limit = self.config.max_handshakes.min(self.config.max_handshakes_per_address);
        let max_unvalidated = MAX_UNVALIDATED_HANDSHAKES.min(least_limit / 2);
        let acceptor = Arc::new(self);
        loop {
            let incoming = tokio::select! {
                Some(incoming) = endpoint.accept() => incoming,
                () = acceptor.entrance.closed() => break,
            };
            if acceptor.handshakes.count() >= max_unvalidated
                && !incoming.remote_address_validated()
            {
                // It fails only for a peer that has already been asked.
                _ = incoming.retry();
                continue;
            }
            let peer = incoming.remote_address();
            let turn = acceptor.handshakes.begin(Some(peer.ip()));
            let Some((turn, place)) = turn.zip(acceptor.entrance.reserve()) else {
                log_failure(peer, &"too many are under way");
                incoming.refuse();
                continue;
            };
            let own = Arc::clone(&acceptor);
            acceptor.spawner.spawn(async move {
                let handshake = own.shake_hands(incoming, turn, place);
                finish_handshake(peer, own.config.handshake_timeout, handshake).await;
            });
        }
        endpoint.set_server_config(None);
        endpoint.wait_idle().await;
    }

    async fn shake_hands(
        &self,
        incoming: quinn::Incoming,
        turn: Turn,
        place: Place,
    ) -> Result<(), Failure> {
        let connection = incoming.await?;
        #[cfg(feature = "webtransport")]
        if webtransport::is_asked_for(&connection) {
            let (session, verdict) = webtransport::accept(connection, &self.origins).await?;
            self.start(session, verdict.map(|()| place), turn);
            return Ok(());
        }
        self.start(connection, Ok(place), turn);
        Ok(())
    }

    fn start(&self, session: impl Session, place: Result<Place, Disconnect>, turn: Turn) {
        let queues = pump::queues();
        let pump = Pump::new(session, queues.mailbox(), self.config.datagrams);
        self.spawner.admit(queues, place, turn, pump.run(self.spawner.doorbell()));
    }
}
