//! Admits players, and says whether the match is on.

use netrole::prelude::*;
use netrole::{GameMode, Options};

use super::actors::Player;

/// A resource on every machine. Nothing moves outside play, so that clients can catch up.
pub struct IsPlaying(pub bool);

pub fn is_playing(scene: netrole::Scene) -> bool {
    scene.resource().is_some_and(|IsPlaying(is_playing)| *is_playing)
}

/// Gives each client a player and a soldier, by the seat number that it sends.
pub struct Teams;

impl GameMode for Teams {
    fn login(&mut self, server: &mut Server, client: ClientId, options: &Options) -> Option<AnyId> {
        let player = Player::new(options.get("seat")?.parse().ok()?);
        server.join_group(client, player.team).expect("the client has just been admitted");
        Some(server.spawn(player).any())
    }

    fn post_login(&mut self, server: &mut Server, client: ClientId) {
        let player = server.owned_by::<Player>(client).next().expect("each client gives a seat");
        server.with(player, Player::deploy).expect("it was just spawned");
    }
}
