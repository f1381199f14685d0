//! What a game sees of the plugin, in the seeded simulator.

mod audience;
mod calls;
mod coasting;
mod components;
mod insight;
mod links;
mod prediction;
mod replays;
mod sessions;
mod support;
