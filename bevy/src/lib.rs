//! netrole for Bevy: replicates, predicts and smooths the components that a game already has.
//!
//! A server and its clients run the same plugin. netrole reads and writes components where they lie, so there is
//! no second world to keep in step.
//!
//! ```
//! use bevy::prelude::*;
//! use netrole_bevy::prelude::*;
//! use netrole_bevy::sim::{Link, Sim};
//!
//! #[derive(Component, Replicate, Default)]
//! struct Door {
//!     #[replicate]
//!     is_open: bool,
//! }
//!
//! #[derive(Wire)]
//! struct Push;
//!
//! fn house(app: &mut App) {
//!     app.add_plugins(NetrolePlugin::new("house"))
//!         .replicate::<Door>()
//!         .add_call::<Push>(To::Server, Delivery::Reliable)
//!         .add_observer(|push: On<FromClient<Push>>, mut doors: Query<&mut Door>| {
//!             if let Ok(mut door) = doors.get_mut(push.entity) {
//!                 door.is_open = true;
//!             }
//!         });
//! }
//!
//! let mut sim = Sim::new(house, ServerConfig::default(), 1);
//! let (ann, bob) = (sim.connect(Link::new().loss(0.2))?, sim.connect(Link::new())?);
//! let owner = OwnedBy(sim.client_entity(ann));
//! let door = sim.server_mut().spawn((Replicated, Door::default(), owner)).id();
//! sim.settle()?;
//!
//! let anns = sim.copy_of(door, ann).unwrap();
//! sim.client_mut(ann).entity_mut(anns).call(Push);
//! sim.settle()?;
//! let bobs = sim.copy_of(door, bob).unwrap();
//! assert!(sim.client(bob).get::<Door>(bobs).unwrap().is_open);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | See |
//! |---|---|
//! | say what is sent | [`NetAppExt`], [`Replicated`] |
//! | run a game | [`Serve`], [`Connect`], [`ClientState`], [`Login`], [`ConnectedClient`] |
//! | say who gets it | [`OwnedBy`], [`CullDistance`], [`ViewerOf`], [`Groups`] |
//! | make calls | [`NetEntityCommands::call`], [`FromClient`], [`FromServer`], [`Request`] |
//! | hide the latency | [`Simulate`], [`NetAppExt::add_input`], [`Predicted`], [`NetServer::rewound`] |
//! | test on a bad network | [`sim`] |
//! | see what happens, and why | [`explain`], [`NetDiagnosticsPlugin`], [`Connect::replay`] |

// Each uses only those before it.
mod components;
mod error;
mod schedule;

mod calls;
mod registry;

mod machine;

mod client;
mod server;

mod commands;
mod diagnostics;
mod plugin;

pub mod sim;

pub use calls::{Delivery, FromClient, FromServer, Replied, Request, To};
pub use client::{Connect, LocalServer, NetClient, NetReplay};
pub use commands::{NetCommands, NetEntityCommands};
pub use components::{
    AlwaysRelevant, ClientInfo, ConnectedClient, CullDistance, Groups, HiddenFrom, Interrupted,
    NetId, Owned, OwnedBy, OwnerOnly, Owns, Predicted, Priority, Remote, Replicated, Simulated,
    Subscribers, UpdateRate, ViewerOf, Viewers, VisibleTo,
};
pub use diagnostics::NetDiagnosticsPlugin;
pub use error::NetError;
pub use plugin::NetrolePlugin;
pub use registry::{InputOptions, NetAppExt};
pub use schedule::{ClientState, NetSystems, NetTick, ServerState, Simulate};
pub use server::{ClientLeft, Login, NetServer, Serve, Sight, explain};

/// The names that nearly every game needs.
pub mod prelude {
    pub use netrole::{ClientConfig, Replicate, ServerConfig, Wire};

    pub use crate::{
        AlwaysRelevant, ClientInfo, ClientLeft, ClientState, Connect, ConnectedClient,
        CullDistance, Delivery, FromClient, FromServer, Groups, HiddenFrom, InputOptions,
        LocalServer, Login, NetAppExt, NetClient, NetCommands, NetEntityCommands, NetError,
        NetReplay, NetServer, NetSystems, NetTick, NetrolePlugin, Owned, OwnedBy, OwnerOnly, Owns,
        Predicted, Priority, Remote, Replicated, Replied, Request, Serve, ServerState, Simulate,
        Simulated, Subscribers, To, UpdateRate, ViewerOf, VisibleTo,
    };
}
