//! The ways to start a client.

use std::fmt::Display;
use std::io::Write;

use bevy_app::App;
use bevy_ecs::prelude::*;
use netrole::replay::Replay;
use netrole::transport::Connection;
use netrole::{Client, ClientConfig, Schema};

use super::{ClientMachine, LocalServer, NetClient, NetReplay, Source};
use crate::error::NetError;
use crate::registry::Registry;

type Start = Box<dyn FnOnce(&mut World, &Schema) -> Result<Source, String> + Send + Sync>;

/// Insert this resource to start a client. In the next frame a [`NetClient`] takes its place, and that of any earlier
/// one. If it cannot start, there is a [`NetError`] instead.
///
/// ```
/// # use bevy::prelude::*;
/// # use netrole_bevy::prelude::*;
/// fn join(mut commands: Commands) -> Result {
///     let connection = netrole_quic::connect("game.example.org:7777", netrole_quic::Trust::SystemRoots)?;
///     commands.insert_resource(Connect::new(ClientConfig::default(), connection));
///     Ok(())
/// }
/// ```
#[derive(Resource)]
#[must_use]
pub struct Connect {
    start: Start,
    recording: Option<Box<dyn Write + Send + Sync>>,
}

impl Connect {
    fn by(
        start: impl FnOnce(&mut World, &Schema) -> Result<Source, String> + Send + Sync + 'static,
    ) -> Self {
        Self { start: Box::new(start), recording: None }
    }

    /// Joins the server at the other end of a connection, of any of netrole's drivers.
    pub fn new(config: ClientConfig, connection: impl Connection) -> Self {
        Self::by(|_, schema| Ok(Source::Server(Client::new(schema, config, connection))))
    }

    /// The same, with a client that dials again by itself when its connection fails, and then carries on with the same
    /// entities.
    pub fn resumable<C: Connection, E: Display>(
        config: ClientConfig,
        dial: impl FnMut() -> Result<C, E> + Send + Sync + 'static,
    ) -> Self {
        Self::by(|_, schema| {
            Client::resumable(schema, config, dial)
                .map(Source::Server)
                .map_err(|error| error.to_string())
        })
    }

    /// Hosts a game: runs `server` inside this app, and joins it as any other player would.
    ///
    /// `server` is an app with the game's plugins and a [`Serve`](crate::Serve), and without a window. It keeps a world
    /// of its own, which becomes the [`LocalServer`]. So no system has to ask whether it runs on a host.
    ///
    /// ```
    /// # use bevy::prelude::*;
    /// # use netrole_bevy::prelude::*;
    /// fn rules(app: &mut App) {
    ///     app.add_plugins(NetrolePlugin::new("game")).replicate_transform();
    /// }
    ///
    /// fn host(mut commands: Commands) -> Result {
    ///     let listener = netrole_quic::listen_self_signed("0.0.0.0:7777")?;
    ///     let mut server = App::new();
    ///     server.add_plugins(rules).insert_resource(Serve::new(ServerConfig::default()).listen(listener));
    ///     commands.insert_resource(Connect::host(ClientConfig::default(), server));
    ///     Ok(())
    /// }
    /// ```
    #[doc(alias("listen server", "singleplayer", "HostClient"))]
    pub fn host(config: ClientConfig, server: App) -> Self {
        let mut server = LocalServer::new(server);
        Self::by(move |world, schema| {
            let connection =
                server.start().ok_or("the app to host has no `NetrolePlugin`, or no `Serve`")?;
            world.insert_resource(server);
            Ok(Source::Server(Client::new(schema, config, connection)))
        })
    }

    /// Plays a recording as a spectator would see it. A [`NetReplay`] controls it.
    pub fn replay(config: ClientConfig, replay: Replay) -> Self {
        Self::by(move |world, schema| {
            let playback =
                replay.play(schema, config, |_| ()).map_err(|error| error.to_string())?;
            world.insert_resource(NetReplay::of(&playback));
            Ok(Source::Replay(playback))
        })
    }

    /// Writes all that the client receives to `file`, as a replay.
    pub fn record(self, file: impl Write + Send + Sync + 'static) -> Self {
        Self { recording: Some(Box::new(file)), ..self }
    }

    pub(super) fn start(self, world: &mut World) {
        let types = Registry::types(world);
        let mut machine = match (self.start)(world, types.schema()) {
            Ok(source) => ClientMachine::new(world, types, source),
            Err(reason) => return NetError::NotStarted(reason).report(world),
        };
        if let Some(Err(error)) = self.recording.map(|file| machine.client_mut().record(file)) {
            NetError::from(error).report(world);
        }
        super::copies::start(world, &machine);
        world.insert_resource(NetClient(Some(Box::new(machine))));
    }
}
