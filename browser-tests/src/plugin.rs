//! Tests of `netrole-bevy` in a page, against a native server.

use anyhow::{Context, Result};
use bevy::prelude::{App, MinimalPlugins, Transform};
use browser_probe::walkers::{self, ITEM, Report, STEPS};
use netrole::ServerConfig;
use netrole::transport::Listener;
use netrole_bevy::Serve;
use netrole_quic::QuicConfig;

use crate::remote::Probe;
use crate::{Arguments, Test, driver, until};

pub const TESTS: &[Test] = &[
    ("a Bevy client plays by WebTransport", by_webtransport),
    ("a Bevy client plays by WebSocket", by_websocket),
];

fn by_webtransport(arguments: &Arguments) -> Result<()> {
    let (listener, url, pins) = driver::listen(QuicConfig::default())?;
    let probe = Probe::open(arguments.browser)?;
    probe.walk(&url, Some(pins));
    serve_until_both_agree(listener)
}

fn by_websocket(arguments: &Arguments) -> Result<()> {
    let listener = netrole_websocket::listen_unencrypted("127.0.0.1:0")?;
    let probe = Probe::open(arguments.browser)?;
    probe.walk(&format!("ws://{}", listener.local_address()), None);
    serve_until_both_agree(listener)
}

fn serve_until_both_agree(listener: impl Listener + 'static) -> Result<()> {
    let mut server = App::new();
    server
        .add_plugins((MinimalPlugins, walkers::game))
        .insert_resource(Serve::new(ServerConfig::default()).listen(listener));
    until("the page to see its walk as the server does", || {
        server.update();
        let world = server.world_mut();
        let Ok(walker) = world.query::<&Transform>().single(world) else { return Ok(None) };
        let expected = Report { steps: STEPS, position: walker.translation, item: ITEM.to_owned() };
        Ok((expected.position.x > 0.0 && world.get_resource() == Some(&expected)).then_some(()))
    })
    .with_context(|| format!("its last report was {:?}", server.world().get_resource::<Report>()))
}
