//! What it means for a client to own an actor.

use crate::schema::Role;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum Control {
    /// It steers what it owns: it predicts moves, and its calls reach the server.
    #[default]
    Player,
    /// It plays a replay. The owner's input is gone, so its actors are shown as others saw them, and
    /// moves and calls to the server do nothing.
    Spectator,
}

impl Control {
    pub(crate) fn steers(self) -> bool {
        matches!(self, Self::Player)
    }

    /// The role of a copy that the server has given `role`.
    pub(crate) fn role(self, role: Role) -> Role {
        match (self, role) {
            (Self::Spectator, Role::AutonomousProxy) => Role::SimulatedProxy,
            _ => role,
        }
    }
}
