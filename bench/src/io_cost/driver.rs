//! netrole's drivers, under a game that does nothing else.

use std::thread;
use std::time::Instant;

use anyhow::Result;
use netrole::transport::{Connection, Listener};
use netrole_arena::TICK;
use netrole_quic::{Identity, QuicConfig, Trust};
use netrole_websocket::WebSocketConfig;

use super::{Dial, Host, PACKET, Tally};
use crate::usage::GAME_THREAD;

fn serve(mut listener: impl Listener, tally: &Tally) {
    let (mut next_tick, mut clients) = (Instant::now(), Vec::new());
    while tally.goes_on() {
        next_tick += TICK;
        thread::sleep(next_tick.saturating_duration_since(Instant::now()));
        clients.extend(std::iter::from_fn(|| listener.accept()));
        for client in &mut clients {
            while let Ok(Some(_)) = client.receive() {
                tally.count();
            }
            client.send(&PACKET);
            client.flush();
        }
    }
}

fn host(listener: impl Listener, dial: Dial) -> Result<Host> {
    Host::start(GAME_THREAD, dial, move |tally| serve(listener, &tally))
}

pub(super) fn dial_quic(address: String, identity: &Identity) -> Dial {
    let trust = Trust::Pinned(identity.fingerprint());
    Box::new(move || Ok(Box::new(netrole_quic::connect(&address, trust.clone())?)))
}

pub(super) fn quic(threads: u8) -> Result<Host> {
    let identity = Identity::self_signed()?;
    let listener = QuicConfig::default().io_threads(threads).listen("127.0.0.1:0", &identity)?;
    let dial = dial_quic(listener.local_address().to_string(), &identity);
    host(listener, dial)
}

pub(super) fn websocket(threads: u8) -> Result<Host> {
    let listener =
        WebSocketConfig::default().io_threads(threads).listen_unencrypted("127.0.0.1:0")?;
    let url = format!("ws://{}", listener.local_address());
    host(listener, Box::new(move || Ok(Box::new(netrole_websocket::connect_unencrypted(&url)?))))
}
