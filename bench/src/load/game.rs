//! The game of the load test: each client walks a pawn with predicted moves, among neighbours.

use netrole::prelude::*;
use netrole::{GameMode, Options};

/// Pawns stand on a grid this many metres apart, so that each sees about twenty others.
const SPACING: f32 = 20.0;
const SPEED: f32 = 4.0;

#[derive(Actor, Default)]
#[actor(cull_distance = 50.0)]
pub struct Pawn {
    #[replicate(location, predict, quantize(step = 0.01))]
    position: [f32; 2],
    #[replicate]
    pub steps: u32,
}

#[methods]
impl Pawn {
    #[rpc(server, predicted)]
    fn walk(&mut self, cx: &mut Cx<Self>, #[wire(quantize(angle, bits = 8))] heading: f32) {
        self.position[0] += heading.cos() * SPEED * cx.dt();
        self.position[1] += heading.sin() * SPEED * cx.dt();
    }

    #[rpc(server, reliable)]
    fn count_step(&mut self, _cx: &mut Authority<Self>) {
        self.steps += 1;
    }
}

pub fn schema() -> Schema {
    Schema::new("load").with::<Pawn>()
}

pub struct Field {
    pub width: u32,
    pub joined: u32,
}

impl GameMode for Field {
    fn login(&mut self, server: &mut Server, _: ClientId, _: &Options) -> Option<AnyId> {
        self.joined += 1;
        let cell = [self.joined % self.width, self.joined / self.width % self.width];
        Some(
            server.spawn(Pawn { position: cell.map(|cell| cell as f32 * SPACING), steps: 0 }).any(),
        )
    }
}

pub fn own_pawn(client: &Client) -> Option<Id<Pawn>> {
    client.owned().next()
}

/// Walks in a circle, with a reliable call each second. Returns whether it made that.
pub fn play(client: &mut Client, pawn: Id<Pawn>) -> bool {
    let tick = client.tick();
    let is_counting = tick.is_multiple_of(30);
    let played = client.with(pawn, |pawn, cx| {
        pawn.walk(cx, (tick % 126) as f32 * 0.05);
        if is_counting {
            pawn.count_step(cx);
        }
    });
    played.is_ok() && is_counting
}

/// Whether the client has each pawn that it should, and only as the server has it.
pub fn agrees(client: &Client, own: Id<Pawn>, server: &Server) -> bool {
    let Some(me) = server.get(own) else { return false };
    let distance =
        |a: &Pawn, b: &Pawn| (a.position[0] - b.position[0]).hypot(a.position[1] - b.position[1]);
    let are_right = client.iter::<Pawn>().all(|(id, copy)| {
        server
            .get(id)
            .is_some_and(|truth| distance(copy, truth) < 0.01 && copy.steps == truth.steps)
    });
    are_right
        && server
            .iter::<Pawn>()
            .all(|(id, truth)| distance(me, truth) > 49.9 || client.contains(id))
}
