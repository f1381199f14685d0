//! The game's own mistakes.

use bevy_ecs::prelude::*;

/// Something that the game asked for and that cannot be done.
///
/// Where there is no result to return it in, it is logged and written as a message.
///
/// ```
/// # use bevy::prelude::*;
/// fn fail_loudly(mut errors: MessageReader<netrole_bevy::NetError>) {
///     assert_eq!(errors.read().next(), None);
/// }
/// ```
#[derive(Message, Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum NetError {
    /// The type was used and never registered.
    #[error("`{name}` is not registered; call `app.{method}`")]
    #[non_exhaustive]
    Unregistered {
        /// The type.
        name: &'static str,
        /// What registers it.
        method: &'static str,
    },
    /// The entity has gone, lacks `Replicated` on a server, or is not the server's on a client.
    #[error("entity {0} is not replicated")]
    NotReplicated(Entity),
    /// The entity is not that of a connected client.
    #[error("entity {0} is not a client")]
    NotAClient(Entity),
    /// What was asked for needs a server.
    #[error("`{0}` needs a running server")]
    NoServer(&'static str),
    /// A client can do this only in [`Simulate`](crate::Simulate).
    #[error("on a client, `{0}` works only in the `Simulate` schedule")]
    NotSimulating(&'static str),
    /// A call was made without a server, or before the client was connected.
    #[error("`{0}` went nowhere: this app is neither a server nor a connected client")]
    Offline(&'static str),
    /// A connection, a local server or a replay could not be started.
    #[error("the client did not start: {0}")]
    NotStarted(String),
    /// The file of a replay has failed since it was opened. Time runs on without it, until a seek.
    #[error("the rest of the replay cannot be read: {0}")]
    Replay(String),
    /// netrole's own. What it calls an actor is an entity here, and its id is the [`NetId`](crate::NetId).
    #[error(transparent)]
    Netrole(#[from] netrole::Error),
}

impl NetError {
    /// For a mistake that has no caller to be returned to.
    pub(crate) fn report(self, world: &mut World) {
        tracing::warn!("{self}");
        world.write_message(self);
    }
}
