//! Makes a client.

use std::time::Instant;

use anyhow::Result;
use example_settings::Settings;
use netrole::prelude::*;
use netrole::sim::{Impaired, Link};
use netrole::transport::Fallback;
use netrole::{Cause, Disconnect, Options};
use netrole_quic::{QuicListener, Trust};

use crate::Game;

/// How to reach a server.
#[derive(Clone)]
pub struct Destination {
    /// As host:port, perhaps with options after it.
    pub address: String,
    pub trust: Trust,
    /// The URL to try if QUIC gets no answer.
    pub websocket: Option<String>,
}

impl Destination {
    /// For a player on the server's own machine.
    pub fn of(listener: &QuicListener) -> Self {
        let address = reachable_at(listener.local_address());
        Self { address, trust: Trust::Pinned(listener.fingerprint()), websocket: None }
    }

    fn connect(&self, settings: &Settings) -> Result<Fallback> {
        let (address, _) = Options::split(&self.address);
        let quic = Fallback::first(settings.quic.connect(address, self.trust.clone())?);
        let Some(url) = self.websocket.clone() else { return Ok(quic) };
        let (config, trust) = (settings.websocket.clone(), self.trust.clone());
        Ok(quic.then(move || match url.starts_with("ws://") {
            true => config.connect_unencrypted(&url),
            false => config.connect(&url, trust),
        }))
    }
}

/// A client that is ready to play, on a link that is as much worse as `link` says.
pub fn dial<G: Game>(
    schema: &Schema,
    settings: &Settings,
    destination: &Destination,
    name: &str,
    link: Link,
) -> Result<Client> {
    let (_, options) = Options::split(&destination.address);
    let name = options.get("name").unwrap_or(name).to_owned();
    let config = settings.client.clone().options(options.with("name", name));
    let (settings, destination, start) = (settings.clone(), destination.clone(), Instant::now());
    let mut client = Client::resumable(schema, config, move || {
        let connection = destination.connect(&settings)?;
        anyhow::Ok(Impaired::new(connection, link.clone(), 0, move || start.elapsed()))
    })?;
    G::prepare(&mut client);
    Ok(client)
}

pub fn explain(reason: &Disconnect) -> String {
    match reason.cause() == Cause::Untrusted && !reason.message().contains("pinned") {
        true => format!("{reason}; a self-signed server needs the --fingerprint that it printed"),
        false => reason.to_string(),
    }
}

/// What this machine dials to reach a socket that listens on `local`.
pub fn reachable_at(local: std::net::SocketAddr) -> String {
    match local.ip().is_unspecified() {
        true => format!("localhost:{}", local.port()),
        false => local.to_string(),
    }
}
