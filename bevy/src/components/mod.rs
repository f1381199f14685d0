//! The components through which a game and the plugin talk about entities.

mod audience;
mod clients;
mod markers;

pub use audience::{
    AlwaysRelevant, CullDistance, Groups, HiddenFrom, OwnedBy, OwnerOnly, Owns, Priority,
    Subscribers, UpdateRate, ViewerOf, Viewers, VisibleTo,
};
pub use clients::{ClientInfo, ConnectedClient, Interrupted};
pub use markers::{NetId, Owned, Predicted, Remote, Replicated, Simulated};

pub(crate) use markers::Session;
