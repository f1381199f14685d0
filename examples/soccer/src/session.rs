//! Sets up a server and a client: who joins which team, and where input goes.

use std::f32::consts::PI;
use std::net::SocketAddr;

use glam::vec2;
use netrole::prelude::*;
use netrole::{Admission, Disconnect, GameMode, Options};

use crate::physics::Rapier;
use crate::rules::*;

struct Friendly;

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
        let (name, facing) = (arcade::name_in(options).to_owned(), if is_blue { PI } else { 0.0 });
        let footballer = Footballer { position, facing, is_blue, name, ..Footballer::default() };
        Some(server.spawn(footballer).any())
    }

    /// Whatever a client still owns goes with it.
    fn logout(&mut self, server: &mut Server, client: ClientId, _: &Disconnect) {
        let karts = server.iter::<Kart>().map(|(id, _)| id);
        for kart in karts.filter(|id| server.owner_of(*id) == Some(client)).collect::<Vec<_>>() {
            server.clear_owner(kart).expect("it has an owner");
        }
    }
}

pub fn config() -> ServerConfig {
    ServerConfig::default().tick_rate(60).send_rate(30)
}

pub fn server(config: ServerConfig) -> Server {
    let mut server = Server::new(&schema(), config);
    server.set_physics(Rapier::new());
    server.spawn(Match::default());
    server.spawn(Ball::default());
    server.spawn(Turntable { centre: Turntable::PLACE, angle: 0.0 });
    server.spawn(Kart::parked(vec2(-12.0, -10.0), 0.0));
    server.spawn(Kart::parked(vec2(12.0, -10.0), PI));
    server.set_game_mode(Friendly, &Options::new());
    server
}

/// The first actor of a type that this client owns.
pub fn own<A: Actor>(client: &Client) -> Option<Id<A>> {
    client.owned().next()
}

/// A player or a bot puts its `Input` among the client's resources, and each tick acts on that.
pub fn prepare(client: &mut Client) {
    client.set_physics(Rapier::new());
    client.before_tick(|client| {
        let Some(&input) = client.resource::<Input>().filter(|_| !client.is_paused()) else {
            return;
        };
        if let Some(kart) = own::<Kart>(client) {
            let (throttle, steering) = (-input.stick.y, input.stick.x);
            client
                .with(kart, |kart, cx| kart.drive(cx, throttle, steering))
                .expect("it was just found");
        } else if let Some(me) = own::<Footballer>(client) {
            client.with(me, |me, cx| me.run(cx, input)).expect("it was just found");
        }
    });
}
