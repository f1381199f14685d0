//! Sets up a server and a client: a new world, who is who, and which chunks a client loads.

use std::collections::BTreeMap;
use std::net::SocketAddr;

use glam::Vec2;
use netrole::prelude::*;
use netrole::{Admission, GameMode, Options};

use crate::island::{self, CAMP, JETTY};
use crate::rules::{Boar, Chunk, Raft, Survivor, is_free, schema};

/// A chunk stays loaded for a little further, or it would come and go.
const LOAD_DISTANCE: f32 = 32.0;
const UNLOAD_DISTANCE: f32 = 40.0;

struct Coop;

impl GameMode for Coop {
    fn pre_login(
        &mut self,
        _: &mut Server,
        _: ClientId,
        options: &Options,
        _: Option<SocketAddr>,
    ) -> Admission {
        arcade::admission(options)
    }

    /// A name is an account here, as among friends. A public game would take it from a login token.
    fn login(&mut self, server: &mut Server, client: ClientId, options: &Options) -> Option<AnyId> {
        let name = arcade::name_in(options);
        let returning = server.set_account(client, name).ok()?.pop();
        Some(returning.unwrap_or_else(|| server.spawn(Survivor::new(name)).any()))
    }
}

/// What a save does not hold, and so a restored server needs as much as a new one.
pub fn resume(server: &mut Server) {
    server.set_game_mode(Coop, &Options::new());
}

pub fn new_world(config: ServerConfig) -> Server {
    let mut server = Server::new(&schema(), config);
    for (key, corner) in island::chunks() {
        server.place(key, island::chunk(corner)).expect("the keys differ");
    }
    server.spawn(Raft { position: JETTY, ..Raft::default() });
    // A spiral by the golden angle spreads them evenly around the camp.
    for number in 0..60u8 {
        let home = CAMP + Vec2::from_angle(f32::from(number) * 2.4) * (8.0 + f32::from(number));
        if is_free(server.scene(), home) {
            server.spawn(Boar::new(home));
        }
    }
    resume(&mut server);
    server
}

pub fn own_survivor(client: &Client) -> Option<Id<Survivor>> {
    client.owned().next()
}

/// Where a client looks. A replay of the whole game has no survivor of its own, and stays at the camp.
pub fn eye(client: &Client) -> Vec2 {
    own_survivor(client).and_then(|id| client.view_location(id)).unwrap_or(CAMP)
}

/// The direction in which a player or a bot wants to go.
#[derive(Clone, Copy)]
pub struct Stick(pub Vec2);

pub fn prepare(client: &mut Client) {
    let mut loaded = BTreeMap::new();
    client.before_tick(move |client| {
        stream_chunks(client, &mut loaded);
        if let Some((me, Stick(stick))) = own_survivor(client).zip(client.resource().copied())
            && stick != Vec2::ZERO
        {
            client.with(me, |me, cx| me.walk(cx, stick)).expect("it was just found");
        }
    });
}

fn stream_chunks(client: &mut Client, loaded: &mut BTreeMap<u32, Id<Chunk>>) {
    let eye = eye(client);
    for (key, corner) in island::chunks() {
        let distance = Chunk::centre_of(corner).distance(eye);
        if distance < LOAD_DISTANCE && !loaded.contains_key(&key) {
            loaded
                .insert(key, client.place(key, island::chunk(corner)).expect("it was not loaded"));
        } else if distance > UNLOAD_DISTANCE
            && let Some(chunk) = loaded.remove(&key)
        {
            client.unload(chunk).expect("it was loaded");
        }
    }
}
