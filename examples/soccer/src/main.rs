//! Soccer with a ball and karts in rapier, which every client predicts. `rules.rs` is the game.

mod bot;
mod physics;
mod rules;
mod screen;
mod session;
#[cfg(test)]
mod tests;

use arcade::{Facts, Game, Rng};
use glam::Vec2;
use netrole::Scene;
use netrole::prelude::*;

use rules::{Ball, Footballer, Kart, Match, Turntable};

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
        // A client is ahead of the server, and the turntable never rests. So its riders are compared
        // by their offsets, and it by the angle that it would have had in the first tick.
        for (id, Footballer { position, .. }) in scene.iter() {
            facts.add(format!("{id:?} on {:?}", scene.base_of(id)), position.to_array());
        }
        for (id, Turntable { angle, .. }) in scene.iter() {
            let turned = Turntable::SPIN * scene.dt() * scene.predicted_tick() as f32;
            facts.add(format!("{id:?}"), Vec2::from_angle(angle - turned).to_array());
        }
        for (id, Ball { body }) in scene.iter() {
            facts.add(format!("{id:?}"), body.position.to_array());
        }
        for (id, Kart { body }) in scene.iter() {
            facts.add(format!("{id:?}"), body.position.to_array());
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
