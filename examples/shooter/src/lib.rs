//! A top-down arena. `rules.rs` is the game.

mod arena;
mod bot;
mod rules;
mod screen;
mod session;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;

use arcade::{Facts, Game, Rng};
use netrole::Scene;
use netrole::prelude::*;

use rules::{Pawn, Pickup, Player};

/// The game, for [`arcade::run`].
pub struct Shooter;

impl Game for Shooter {
    const NAME: &'static str = "shooter";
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
        for (id, player) in scene.iter::<Player>() {
            facts.add(format!("{id:?}"), [player.kills, player.deaths].map(f32::from));
        }
        for (id, pickup) in scene.iter::<Pickup>() {
            facts.add(format!("{id:?}"), [pickup.is_taken.into()]);
        }
        for (id, pawn) in scene.iter::<Pawn>().filter(|(_, pawn)| pawn.health > 0) {
            facts.add_optional(
                format!("{id:?}"),
                [pawn.position.x, pawn.position.y, pawn.health.into()],
            );
            if scene.owner_of(id).is_some() {
                facts.add_optional(
                    format!("the ammo of {id:?}"),
                    [pawn.bullets, pawn.rockets].map(f32::from),
                );
            }
        }
        facts
    }

    fn score(client: &Client) -> Vec<String> {
        let mut players: Vec<_> = client.iter::<Player>().collect();
        players.sort_by_key(|(id, player)| (Reverse(player.kills), player.deaths, *id));
        let rows = players.iter().map(|(_, Player { name, kills, deaths, ping_ms, .. })| {
            format!("{name:<13}{kills:5}{deaths:7}{ping_ms:6}")
        });
        std::iter::once(format!("{:13}kills deaths  ping", "")).chain(rows).collect()
    }
}
