//! Unreal's networking model for any Rust game.
//!
//! A [`Server`] owns a world of actors. Each [`Client`] keeps the part of it that matters to its
//! player, and runs the same game code on that. You annotate plain structs and methods; netrole
//! works out what changed, who may see it, and how to say so in few bits.
//!
//! ```
//! use netrole::prelude::*;
//! use netrole::sim::{Link, Sim};
//!
//! #[derive(Actor, Default)]
//! struct Door {
//!     #[replicate]
//!     is_open: bool,
//! }
//!
//! #[methods]
//! impl Door {
//!     /// Called by the owning client, run on the server.
//!     #[rpc(server, reliable)]
//!     fn push(&mut self, _cx: &mut Authority<Self>) {
//!         self.is_open = true;
//!     }
//! }
//!
//! let schema = Schema::new("house").with::<Door>();
//! let mut sim = Sim::new(Server::new(&schema, ServerConfig::default()), 1);
//! let ann = sim.connect(Link::new().loss(0.2))?;
//! let bob = sim.connect(Link::new())?;
//!
//! let door = sim.server_mut().spawn(Door::default());
//! sim.server_mut().set_owner(door, ann)?;
//! sim.settle()?;
//!
//! sim.client_mut(ann).with(door, |door, cx| door.push(cx))?;
//! sim.settle()?;
//! assert!(sim.client(bob).get(door).is_some_and(|door| door.is_open));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | See |
//! |---|---|
//! | declare state | [`Actor`](macro@Actor), [`Wire`](macro@Wire) |
//! | declare RPCs and hooks | [`methods`], [`Cx`], [`Authority`] |
//! | hide the latency | [`rpc`] with `predicted`, [`Physics`], [`Client::view`], [`Authority::rewound`] |
//! | run a game | [`Server`], [`Client`], [`GameMode`] |
//! | connect them | the `netrole-quic` crate, [`memory`], [`transport`] |
//! | keep a world, and patch the game | [`Server::save`], [`save`], [`Schema::version`] |
//! | test on a bad network | [`sim`] |
//! | see what happens, and why | [`insight`], [`replay`] |
//!
//! This crate has no sockets or clock: time comes in through `update`, and packets go through a
//! driver. It uses threads only if asked to, with the `rayon` feature.
//!
//! | Feature | Gives |
//! |---|---|
//! | `glam` (default) | The vectors and quaternions of glam 0.34 as fields, and `RigidBodyState` |
//! | `glam032` | The same for glam 0.32, that of Bevy 0.19, with `glam032::RigidBodyState` |
//! | `glam033` | The same for glam 0.33, that of Bevy 0.20 and rapier 0.36, with `glam033::RigidBodyState` |
//! | `bevy019` | Bevy 0.19's `Entity` as a field. `netrole-bevy` turns it on |
//! | `metrics` | `Server::publish_metrics`, which gives a server's totals to the `metrics` crate |
//! | `rayon` | `ServerConfig::parallel`, which shares a server's work for its clients among rayon's threads |

// Lets the derives be used in here.
extern crate self as netrole;

mod bounded;
mod channel;
mod client;
#[doc(hidden)]
pub mod ecs;
mod files;
mod glams;
pub mod insight;
mod interest;
pub mod memory;
mod prediction;
mod recording;
pub mod replay;
mod replication;
#[cfg(feature = "glam")]
mod rigid_body;
pub mod save;
mod schema;
mod server;
mod session;
pub mod sim;
mod smoothing;
mod state;
mod sync;
mod tables;
pub mod transport;
mod wire;
mod world;

glams::glam_module!(glam032, "glam032", "0.32");
glams::glam_module!(glam033, "glam033", "0.33");

pub use bytes::Bytes;
#[cfg(feature = "glam")]
pub use glam;
pub use netrole_macros::{Actor, Replicate, Wire, methods, on, rpc, simulated};

pub use channel::LinkStats;
pub use client::{Client, ClientConfig, ShutdownWarning};
pub use files::{Download, Transfer, TransferError};
pub use interest::Sighting;
pub use prediction::PredictionStats;
pub use replication::Candidate;
#[cfg(feature = "glam")]
pub use rigid_body::{BodyCorrection, ExactBodyState, RigidBodyState};
pub use schema::{AnyId, ClientId, Id, Net, NetMode, Orientation, Role, Settings, Vector};
pub use server::{Admission, ConnectionEvent, GameMode, Server, ServerConfig, Stats, Totals};
pub use session::Options;
pub use smoothing::Interpolate;
pub use transport::disconnect::{Cause, Disconnect};
pub use wire::{AnyFloat, Wire};
pub use world::{
    Actor, AnyActor, Authority, Change, Cx, Error, Owner, Physics, PhysicsStep, Replicate, Reply,
    ReplyError, Scene, Schema, SpawnOptions, Timer,
};

/// The names that nearly every game needs.
///
/// The macros' pages list their options: [`Actor`](macro@Actor) has those of `#[actor]`, `#[replicate]` and `#[persist]`, and
/// [`Wire`](macro@Wire) those of `#[wire]`. [`rpc`] and [`on`] have those of methods.
pub mod prelude {
    pub use crate::{
        Actor, AnyId, Authority, Client, ClientConfig, ClientId, Cx, Id, Role, Schema, Server,
        ServerConfig, Wire, methods, on, rpc, simulated,
    };
}

/// What generated code calls. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use crate::schema::{Access, Conversions, FieldOptions, is_vector};
    pub use crate::smoothing::{
        Blend, Converted, Overlay, Projection, Unconverted, between_angles, between_directions,
        between_rotations,
    };
    pub use crate::state::{Describer, Replicated, RowReader, RowWriter, typed, typed_mut};
    pub use crate::wire::{
        Angle, BitReader, BitWriter, Capture, Exact, Filler, Loader, Malformed, Mismatch, NoFiller,
        Past, Range, Record, Repr, Rotation, Rule, Saved, Saver, Serde, Shape, Step, Unit,
        captured, fitness, has_length, lanes_of_choice, pack_next, read_member, show_parts,
        unpack_next, write_member,
    };
    pub use crate::world::{
        Arguments, Callee, Casts, Event, Evolution, Fallback, FieldLoader, Hook, HookInfo,
        Incoming, Methods, NoFieldIsMarkedState, Predicted, Reach, Routed, Rpc, RpcInfo, StandIn,
        Target, TimerMethod, predict, request, send, skipped, start_timer,
    };
}
