//! Tests of `netrole-web` by itself.

use anyhow::{Result, bail, ensure};
use browser_probe::seeded;
use netrole::transport::{Connection, Listener};
use netrole::{Cause, Disconnect};
use netrole_quic::{Identity, QuicConfig, QuicListener};
use netrole_websocket::WebSocketConfig;

use crate::remote::{Probe, Remote};
use crate::{Arguments, Test, until};

pub const TESTS: &[Test] = &[
    ("WebTransport conforms", webtransport_conforms),
    ("WebSocket conforms", websocket_conforms),
    ("another origin is told so, and a wrong pin does not connect", refusals),
    ("a seeded game has the same bytes in wasm", same_bytes),
];

/// Also returns its URL and its fingerprints.
pub fn listen(config: QuicConfig) -> Result<(QuicListener, String, String)> {
    let listener = config.listen("127.0.0.1:0", &Identity::self_signed()?)?;
    let url = format!("https://{}", listener.local_address());
    let pins = listener.self_sign_for_browsers()?.to_string();
    Ok((listener, url, pins))
}

fn webtransport_conforms(arguments: &Arguments) -> Result<()> {
    let probe = Probe::open(arguments.browser)?;
    Ok(netrole_conformance::check(|| {
        let (listener, url, pins) =
            listen(QuicConfig::default()).expect("loopback has a free port");
        let probe = probe.clone();
        (listener, move || probe.dial(&url, Some(pins.clone())))
    })?)
}

fn websocket_conforms(arguments: &Arguments) -> Result<()> {
    let probe = Probe::open(arguments.browser)?;
    Ok(netrole_conformance::check(|| {
        let listener =
            netrole_websocket::listen_unencrypted("127.0.0.1:0").expect("loopback has a free port");
        let (probe, url) = (probe.clone(), format!("ws://{}", listener.local_address()));
        (listener, move || probe.dial(&url, None))
    })?)
}

fn ending(mut connection: Remote) -> Result<Disconnect> {
    until("the connection to end", || Ok(connection.receive().err()))
}

fn refusals(arguments: &Arguments) -> Result<()> {
    let (probe, origins) = (Probe::open(arguments.browser)?, ["https://example.org"]);
    let (mut quic, url, pins) = listen(QuicConfig::default().allowed_origins(origins))?;
    let mut tcp =
        WebSocketConfig::default().allowed_origins(origins).listen_unencrypted("127.0.0.1:0")?;
    for connection in
        [probe.dial(&url, Some(pins)), probe.dial(&format!("ws://{}", tcp.local_address()), None)]
    {
        let reason = ending(connection)?;
        let is_told =
            reason.cause() == Cause::Refused && reason.message().contains("http://127.0.0.1");
        ensure!(is_told, "the page was told: {reason}");
    }
    let reason = ending(probe.dial(&url, Some("00".repeat(32))))?;
    ensure!(reason.cause() == Cause::Unreachable, "a wrong pin gave: {reason}");
    ensure!(quic.accept().is_none() && tcp.accept().is_none(), "a server has the connection");
    Ok(())
}

fn same_bytes(arguments: &Arguments) -> Result<()> {
    let probe = Probe::open(arguments.browser)?;
    let mut bytes = 0;
    for seed in 0..8 {
        let (native, wasm) = (seeded::transcript(seed), probe.transcript(seed)?);
        if let Some(index) =
            (0..native.len().max(wasm.len())).find(|index| native.get(*index) != wasm.get(*index))
        {
            let [native, wasm] = [native.get(index), wasm.get(index)];
            bail!("seed {seed}, packet {index}: {native:02x?} here, and {wasm:02x?} in wasm");
        }
        bytes += native.iter().map(Vec::len).sum::<usize>();
    }
    ensure!(bytes > 1_000_000, "the games sent only {bytes} bytes");
    println!("        {bytes} bytes compared");
    Ok(())
}
