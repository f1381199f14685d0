//! What the example games share, so that each is only its rules, bots and drawing.

#[cfg(target_family = "wasm")]
mod browser;
mod canvas;
mod check;
mod names;
#[cfg(not(target_family = "wasm"))]
mod native;
mod net_graph;
mod rng;
mod view;

#[cfg(target_family = "wasm")]
pub use browser::run;
pub use canvas::{Canvas, pressed_direction};
pub use check::{Facts, difference};
pub use names::{admission, name_in};
#[cfg(not(target_family = "wasm"))]
pub use native::{Host, Ports, Site, run};
pub use rng::Rng;

use netrole::Scene;
use netrole::prelude::*;

/// One of the games.
pub trait Game: 'static {
    /// The package's name.
    const NAME: &'static str;
    /// How many bots play when the command line does not say.
    const BOTS: u32;
    /// Gives a restored server what a save does not hold, such as its game mode. A game that has this is saved.
    const RESUME: Option<fn(&mut Server)> = None;

    /// What a player's window keeps between frames.
    type Screen: Default;

    /// The actor types.
    fn schema() -> Schema;
    /// The server's settings, unless a file changes them.
    fn config() -> ServerConfig;
    /// A server with the level loaded.
    fn server(config: ServerConfig) -> Server;
    /// Loads the level on a client, and has it act on its input in each tick.
    fn prepare(client: &mut Client);
    /// Gives a bot's client its input for this frame. One that rests lets go of everything.
    fn think(client: &mut Client, rng: &mut Rng, is_resting: bool);
    /// Gives a player's client its input for this frame, and draws.
    fn frame(screen: &mut Self::Screen, client: &mut Client);
    /// What a machine holds. A client's must match the server's once everybody rests.
    fn facts(scene: Scene) -> Facts;
    /// The score, as lines of text.
    fn score(client: &Client) -> Vec<String>;
}
