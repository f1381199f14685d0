//! A co-op island that outlasts its server. `rules.rs` and its folder are the game.

mod bot;
mod island;
mod rules;
mod screen;
mod session;
#[cfg(test)]
mod tests;

use arcade::{Facts, Game, Rng};
use netrole::Scene;
use netrole::prelude::*;

use rules::{Bag, Chest, Chunk, Item, Survivor, Wall};

/// The game, for [`arcade::run`].
pub struct Survival;

impl Game for Survival {
    const NAME: &'static str = "survival";
    const BOTS: u32 = 4;
    const RESUME: Option<fn(&mut Server)> = Some(session::resume);

    type Screen = ();

    fn schema() -> Schema {
        rules::schema()
    }

    fn config() -> ServerConfig {
        ServerConfig::default()
    }

    fn server(config: ServerConfig) -> Server {
        session::new_world(config)
    }

    fn prepare(client: &mut Client) {
        session::prepare(client);
    }

    fn think(client: &mut Client, rng: &mut Rng, is_resting: bool) {
        bot::think(client, rng, is_resting);
    }

    fn frame((): &mut Self::Screen, client: &mut Client) {
        screen::frame(client);
    }

    /// Boars never rest, so they are left out.
    fn facts(scene: Scene) -> Facts {
        let mut facts = Facts::default();
        for (id, chunk) in scene.iter::<Chunk>() {
            facts.add_optional(
                format!("{id:?}"),
                chunk.tiles.iter().map(|tile| f32::from(*tile as u8)),
            );
        }
        for (id, wall) in scene.iter::<Wall>() {
            facts.add_optional(format!("{id:?}"), wall.position.to_array());
        }
        for (id, chest) in scene.iter::<Chest>() {
            facts.add_optional(format!("{id:?}"), chest.position.to_array());
        }
        for (id, survivor) in scene.iter::<Survivor>() {
            facts.add_optional(format!("{id:?}"), survivor.position.to_array());
        }
        for (id, bag) in scene.iter::<Bag>() {
            let counts = [Item::Wood, Item::Stone].map(|item| bag.items.count(item).into());
            facts.add_optional(format!("{id:?}"), counts);
        }
        facts
    }

    fn score(client: &Client) -> Vec<String> {
        let Some(me) = session::own_survivor(client).and_then(|id| client.get(id)) else {
            return Vec::new();
        };
        let bag = me.bag.and_then(|bag| client.get(bag)).map(|bag| bag.items.to_string());
        vec![
            format!("{}: health {}, hunger {}", me.name, me.health, me.hunger),
            format!("bag: {}", bag.unwrap_or_default()),
        ]
    }
}
