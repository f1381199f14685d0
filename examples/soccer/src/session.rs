//! Sets up a server and a client: who joins which team, and where input goes.

use std::net::SocketAddr;

use glam::vec2;
use netrole::prelude::*;
use netrole::{Admission, Disconnect, GameMode, Options};

use crate::physics::Physics;
use crate::rules::*;

struct Friendly {
    kart: Id<Kart>,
}

impl GameMode for Friendly {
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
        let [reds, blues] = [false, true].map(|is_blue| {
            server.iter::<Footballer>().filter(|(_, other)| other.is_blue == is_blue).count()
        });
        let is_blue = blues < reds;
        let position =
            vec2(if is_blue { 8.0 } else { -8.0 }, (reds.min(blues) % 5) as f32 * 4.0 - 8.0);
        let name = arcade::name_in(options).to_owned();
        Some(server.spawn(Footballer { position, is_blue, name, ..Footballer::default() }).any())
    }

    /// Whatever a client still owns goes with it.
    fn logout(&mut self, server: &mut Server, client: ClientId, _: &Disconnect) {
        if server.owner_of(self.kart) == Some(client) {
            server.clear_owner(self.kart).expect("it has an owner");
        }
    }
}

pub fn config() -> ServerConfig {
    ServerConfig::default().tick_rate(60).send_rate(30)
}

pub fn server(config: ServerConfig) -> Server {
    let mut server = Server::new(&schema(), config);
    server.insert_resource(Physics::new());
    server.spawn(Match::default());
    server.spawn(Ball::default());
    let kart = server.spawn(Kart::default());
    server.set_game_mode(Friendly { kart }, &Options::new());
    server
}

/// The first actor of a type that this client owns.
pub fn own<A: Actor>(client: &Client) -> Option<Id<A>> {
    client.owned().next()
}

/// A player or a bot puts its `Input` among the client's resources, and each tick acts on that.
pub fn prepare(client: &mut Client) {
    client.insert_resource(Physics::new());
    client.insert_resource(SimulatesBall(false));
    client.before_tick(|client| {
        let simulates_ball = client.resource::<SimulatesBall>().is_some_and(|choice| choice.0);
        let balls = client.iter::<Ball>().map(|(id, _)| (id.any(), simulates_ball));
        for (id, is_simulated) in
            balls.chain(client.iter::<Kart>().map(|(id, _)| (id.any(), true))).collect::<Vec<_>>()
        {
            client.set_simulated_locally(id, is_simulated).expect("it was just found");
        }
        let Some(input) = client.resource::<Input>().copied() else { return };
        if let Some(kart) = own::<Kart>(client).and_then(|kart| client.get_mut(kart)) {
            (kart.throttle, kart.steering) = (-input.stick.y, input.stick.x);
        } else if let Some(me) = own::<Footballer>(client) {
            client.with(me, |me, cx| me.run(cx, input)).expect("it was just found");
        }
    });
}
