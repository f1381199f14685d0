//! The game's say in who joins, and what happens when they come and go.

use std::any::Any;
use std::net::SocketAddr;

use super::Server;
use crate::schema::{AnyId, ClientId};
use crate::session::Options;
use crate::transport::Disconnect;
use crate::world::catch;

/// The answer of [`GameMode::pre_login`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Admission {
    /// The client joins now.
    Accept,
    /// The client is disconnected, and can read this message.
    Refuse(String),
    /// The client waits for [`Server::admit`] or [`Server::refuse`], up to the login timeout.
    Defer,
}

/// The rules of a session. It exists on the server only. Without one, everybody is admitted.
pub trait GameMode: Any + Send + Sync {
    /// Called by [`Server::set_game_mode`], with the options given there.
    fn init_game(&mut self, _server: &mut Server, _options: &Options) {}

    /// Decides about a client of a compatible build. Nothing has been replicated to it.
    fn pre_login(
        &mut self,
        _server: &mut Server,
        _client: ClientId,
        _options: &Options,
        _address: Option<SocketAddr>,
    ) -> Admission {
        Admission::Accept
    }

    /// Spawns an admitted client's player. The client owns and looks through the actor returned.
    fn login(
        &mut self,
        _server: &mut Server,
        _client: ClientId,
        _options: &Options,
    ) -> Option<AnyId> {
        None
    }

    /// Called once the client owns its player, so client RPCs reach it.
    fn post_login(&mut self, _server: &mut Server, _client: ClientId) {}

    /// Called when a client says that it has loaded the present level, once for each level.
    fn level_loaded(&mut self, _server: &mut Server, _client: ClientId) {}

    /// Called when a resumable client has lost its connection. [`Self::resumed`] or [`Self::logout`] follows.
    fn interrupted(&mut self, _server: &mut Server, _client: ClientId) {}

    /// Called when a client carries on over a new connection, also if its loss had not been noticed.
    fn resumed(&mut self, _server: &mut Server, _client: ClientId) {}

    /// Called when an admitted client has gone. What it still owns afterwards is destroyed.
    fn logout(&mut self, _server: &mut Server, _client: ClientId, _reason: &Disconnect) {}
}

impl Server {
    /// Installs the rules of the session, and calls their `init_game`.
    pub fn set_game_mode(&mut self, mut mode: impl GameMode, options: &Options) {
        mode.init_game(self, options);
        self.mode = Some(Box::new(mode));
    }

    /// The game mode, if it is an `M` and none of its methods is running.
    pub fn game_mode<M: GameMode>(&self) -> Option<&M> {
        (self.mode.as_deref()? as &dyn Any).downcast_ref()
    }

    /// The game mode, if it is an `M` and none of its methods is running.
    pub fn game_mode_mut<M: GameMode>(&mut self) -> Option<&mut M> {
        (self.mode.as_deref_mut()? as &mut dyn Any).downcast_mut()
    }

    /// `None` if there is no game mode, or it panics.
    pub(super) fn ask_mode<R>(
        &mut self,
        call: impl FnOnce(&mut dyn GameMode, &mut Self) -> R,
    ) -> Option<R> {
        let mut mode = self.mode.take()?;
        let result = catch(|| call(&mut *mode, self));
        // It may have installed its successor.
        self.mode.get_or_insert(mode);
        result.map_err(|panic| self.world.panics_mut().hold(panic)).ok()
    }
}
