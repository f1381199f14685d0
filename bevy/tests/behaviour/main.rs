//! What a game sees of the plugin, in the seeded simulator.

mod audience;
mod calls;
mod components;
mod insight;
mod links;
mod prediction;
mod sessions;
mod support;
