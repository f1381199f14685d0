//! What netrole does, seen through its public API. One binary, because each takes long to link.

mod clock;
mod collections;
mod common;
mod conditions;
mod contexts;
mod first_program;
mod game_mode;
mod handshake;
mod levels;
mod lifecycle;
mod links;
mod macros;
mod model;
mod net_modes;
mod owner_writes;
mod ownership;
mod priority;
mod quantisers;
mod relevancy;
mod replies;
mod rpcs;
mod secrecy;
mod size;
mod state;
mod states;
mod values;
