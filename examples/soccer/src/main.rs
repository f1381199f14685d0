//! Soccer with a rapier ball and a kart. `rules.rs` is the game.

mod bot;
mod physics;
mod rules;
mod screen;
mod session;
#[cfg(test)]
mod tests;

use arcade::{Facts, Game, Rng};
use netrole::Scene;
use netrole::prelude::*;

use rules::{Ball, Footballer, Kart, Match};

struct Soccer;

impl Game for Soccer {
    const NAME: &'static str = "soccer";
    const BOTS: u32 = 5;

    type Screen = screen::Screen;

    fn schema() -> Schema {
        rules::schema()
    }

    fn config() -> ServerConfig {
        session::config()
    }

    fn server(config: ServerConfig) -> Server {
        session::server(config)
    }

    fn prepare(client: &mut Client) {
        session::prepare(client);
    }

    fn think(client: &mut Client, rng: &mut Rng, is_resting: bool) {
        bot::think(client, rng, is_resting);
    }

    fn frame(screen: &mut Self::Screen, client: &mut Client) {
        screen.frame(client);
    }

    fn facts(scene: Scene) -> Facts {
        let mut facts = Facts::default();
        for (id, game) in scene.iter::<Match>() {
            facts.add(format!("{id:?}"), game.goals.map(f32::from));
        }
        let footballers = scene.iter::<Footballer>().map(|(id, _)| (format!("{id:?}"), id.any()));
        let balls = scene.iter::<Ball>().map(|(id, _)| (format!("{id:?}"), id.any()));
        let karts = scene.iter::<Kart>().map(|(id, _)| (format!("{id:?}"), id.any()));
        for (name, id) in footballers.chain(balls).chain(karts) {
            facts.add(name, scene.location_of(id).unwrap_or([f32::NAN; 3]));
        }
        facts
    }

    fn score(client: &Client) -> Vec<String> {
        client
            .iter()
            .map(|(_, Match { goals: [red, blue] })| format!("red {red} : {blue} blue"))
            .collect()
    }
}

fn main() -> std::process::ExitCode {
    arcade::run::<Soccer>()
}
