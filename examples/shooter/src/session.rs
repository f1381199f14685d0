//! Sets up a server and a client: who joins, who sees whom, and where input goes.

use std::net::SocketAddr;
use std::time::Duration;

use glam::Vec2;
use netrole::prelude::*;
use netrole::{Admission, GameMode, Options};

use crate::arena;
use crate::rules::{Input, Pawn, Player, pickups, schema};

const TICK_RATE: u32 = 60;
/// A pawn is sent when it is this far from coming into sight, so that it is there in time.
const PEEK: f32 = 2.5;

#[derive(Default)]
struct Deathmatch {
    joined: u8,
}

impl GameMode for Deathmatch {
    fn pre_login(
        &mut self,
        _: &mut Server,
        _: ClientId,
        options: &Options,
        _: Option<SocketAddr>,
    ) -> Admission {
        arcade::admission(options)
    }

    fn login(&mut self, server: &mut Server, _: ClientId, options: &Options) -> Option<AnyId> {
        self.joined = self.joined.wrapping_add(1);
        Some(
            server
                .spawn(Player {
                    name: arcade::name_in(options).to_owned(),
                    colour: self.joined,
                    ..Player::default()
                })
                .any(),
        )
    }

    fn post_login(&mut self, server: &mut Server, client: ClientId) {
        let player = server.owned_by(client).next();
        player.map(|player| server.with(player, Player::respawn));
    }
}

fn could_see(eye: Vec2, target: Vec2) -> bool {
    let aside = (target - eye).normalize_or_zero().perp() * PEEK;
    let near = |point: Vec2| {
        [point, point + aside, point - aside]
            .into_iter()
            .filter(move |peek| arena::is_in_sight(point, *peek))
    };
    near(eye).any(|eye| near(target).any(|target| arena::is_in_sight(eye, target)))
}

fn note_pings(server: &mut Server) {
    if server.tick().is_multiple_of(TICK_RATE.into()) {
        for id in server.iter::<Player>().map(|(id, _)| id).collect::<Vec<_>>() {
            let ping = server
                .owner_of(id)
                .and_then(|client| server.stats(client))
                .map(|stats| stats.link.ping);
            if let Some((player, ping)) = server.get_mut(id).zip(ping) {
                player.ping_ms = ping.as_millis().try_into().unwrap_or(u16::MAX);
            }
        }
    }
}

pub fn config() -> ServerConfig {
    ServerConfig::default()
        .tick_rate(TICK_RATE)
        .send_rate(30)
        .relevancy_interval(Duration::from_millis(50))
        .relevancy_timeout(Duration::from_millis(500))
}

pub fn server(config: ServerConfig) -> Server {
    let mut server = Server::new(&schema(), config);
    for (key, pickup) in pickups() {
        server.place(key, pickup).expect("the keys differ");
    }
    server.set_sight_test(|_, sighting| {
        could_see(Vec2::from_slice(&sighting.eye), Vec2::from_slice(&sighting.location))
    });
    server.set_game_mode(Deathmatch::default(), &Options::new());
    server.after_tick(note_pings);
    server
}

/// The pawn that this client steers, unless it is dead.
pub fn own_pawn(client: &Client) -> Option<Id<Pawn>> {
    // By owner and not by role, so that a replay follows it too.
    client.owned::<Pawn>().find(|id| client.get(*id).is_some_and(|pawn| pawn.health > 0))
}

/// A player or a bot puts its `Input` among the client's resources, and each tick acts on that.
pub fn prepare(client: &mut Client) {
    for (key, pickup) in pickups() {
        client.place(key, pickup).expect("the keys differ");
    }
    client.before_tick(|client| {
        if let Some((pawn, input)) = own_pawn(client).zip(client.resource::<Input>().copied()) {
            client.with(pawn, |pawn, cx| pawn.act(cx, input)).expect("it was just found");
        }
    });
}
