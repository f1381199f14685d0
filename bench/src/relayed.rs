//! A server and one client in real time, over QUIC through a [`Relay`].

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use netrole::prelude::*;
use netrole_quic::{Identity, QuicConfig, Trust};

use crate::relay::{Relay, Way};

/// A client at 120 frames a second.
const FRAME: Duration = Duration::from_micros(8333);

pub struct Relayed {
    /// In this order, so that goodbyes get through.
    pub client: Client,
    pub server: Server,
    pub relay: Relay,
    last_frame: Instant,
}

impl Relayed {
    /// Returns once the client is admitted.
    pub fn new(
        schema: &Schema,
        mut server: Server,
        quic: &QuicConfig,
        both_ways: Way,
    ) -> Result<Self> {
        let listener = quic.listen("127.0.0.1:0", &Identity::self_signed()?)?;
        let relay = Relay::new(listener.local_address(), both_ways)?;
        let connection =
            quic.connect(&relay.address.to_string(), Trust::Pinned(listener.fingerprint()))?;
        server.listen(listener);
        let client = Client::new(schema, ClientConfig::default(), connection);
        let mut game = Self { client, server, relay, last_frame: Instant::now() };
        // A client that gets nowhere times out, which ends this.
        while !game.client.is_connected() {
            game.frame()?;
        }
        Ok(game)
    }

    pub fn frame(&mut self) -> Result<()> {
        std::thread::sleep(FRAME.saturating_sub(self.last_frame.elapsed()));
        let now = Instant::now();
        let dt = now - std::mem::replace(&mut self.last_frame, now);
        self.server.update(dt);
        self.client.update(dt);
        match self.client.disconnect_reason() {
            Some(reason) => bail!("the client was disconnected: {reason}"),
            None => Ok(()),
        }
    }

    pub fn run_for(&mut self, time: Duration) -> Result<()> {
        let start = Instant::now();
        while start.elapsed() < time {
            self.frame()?;
        }
        Ok(())
    }
}
