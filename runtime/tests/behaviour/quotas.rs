//! What a client makes the server do is charged to it, and an outage is not held against it.

use netrole::prelude::*;
use netrole::sim::{Link, Sim};
use netrole::{Cause, ConnectionEvent};

use crate::common::*;

#[derive(Actor, Default)]
struct Spark;

#[derive(Actor, Default)]
struct Pawn {
    calls: u32,
}

#[methods]
impl Pawn {
    /// As a modified client has it: the server's run spawns nothing.
    #[rpc(server, predicted)]
    fn claim(&mut self, cx: &mut Cx<Self>, spawns: u8) {
        if cx.authority().is_none() {
            (0..spawns).for_each(|_| _ = cx.spawn(Spark));
        }
    }

    #[rpc(server, reliable)]
    fn count(&mut self, _cx: &mut Authority<Self>) {
        self.calls += 1;
    }
}

fn arena(pawns: usize) -> (Sim, ClientId, Vec<Id<Pawn>>) {
    let schema = Schema::new("test").with::<Pawn>().with::<Spark>();
    let mut sim = Sim::new(Server::new(&schema, ServerConfig::default()), 0);
    let ann = sim.dial_resumable(Link::new(), ClientConfig::default());
    sim.run(10);
    let pawns = (0..pawns).map(|_| spawn_for(&mut sim, ann, Pawn::default())).collect();
    sim.settle().unwrap();
    (sim, ann, pawns)
}

#[test]
fn a_moves_false_spawns_get_one_short_answer_whether_or_not_it_is_the_owners() {
    for is_owned in [true, false] {
        let (mut sim, ann, pawns) = arena(100);
        let bytes = cost(&mut sim, ann, |sim| {
            for pawn in pawns {
                sim.client_mut(ann).with(pawn, |pawn, cx| pawn.claim(cx, 64)).unwrap();
                if !is_owned {
                    sim.server_mut().clear_owner(pawn).unwrap();
                }
            }
            assert_eq!(sim.client(ann).iter::<Spark>().count(), 6400);
        });
        assert!(bytes < 100 * 30, "{bytes} bytes");
        assert_eq!(sim.client(ann).iter::<Spark>().count(), 0);
    }
}

/// The client goes on moving its pawns until it hears that they were taken away.
fn move_anothers(pawns: usize, ticks: u32) -> Option<Cause> {
    let (mut sim, ann, pawns) = arena(pawns);
    for pawn in &pawns {
        sim.server_mut().clear_owner(*pawn).unwrap();
    }
    for _ in 0..ticks {
        for pawn in &pawns {
            _ = sim.client_mut(ann).with(*pawn, |pawn, cx| pawn.claim(cx, 0));
        }
        sim.run(1);
    }
    sim.server_mut().drain_connection_events().find_map(|event| match event {
        ConnectionEvent::Left(_, reason) => Some(reason.cause()),
        _ => None,
    })
}

#[test]
fn an_army_that_changes_hands_in_mid_stride_is_no_offence() {
    assert_eq!(move_anothers(4000, 30), None);
}

#[test]
fn a_flood_of_moves_that_are_refused_ends_the_connection() {
    let (mut sim, ann, pawns) = arena(100);
    sim.set_clock_rate(ann, 30.0);
    sim.client_mut(ann).before_tick(move |client| {
        for pawn in &pawns {
            _ = client.with(*pawn, |pawn, cx| pawn.claim(cx, 0));
        }
    });
    sim.run(90);
    let reason = sim.client(ann).disconnect_reason().unwrap();
    assert_eq!(
        (reason.cause(), reason.message()),
        (Cause::OverLimit, "over 1,000 moves a second were refused")
    );
}

/// Calls for 25 s into a dead link, and gives how that ended and how many calls ran.
fn call_through_an_outage(calls_a_tick: u32) -> (Option<Cause>, Option<u32>) {
    let (mut sim, ann, pawns) = arena(1);
    sim.set_link(ann, cut());
    for _ in 0..25 * 30 {
        sim.client_mut(ann)
            .with(pawns[0], |pawn, cx| (0..calls_a_tick).for_each(|_| pawn.count(cx)))
            .unwrap();
        sim.run(1);
    }
    sim.set_link(ann, Link::new());
    sim.run(900);
    let cause = sim.client(ann).disconnect_reason().map(|reason| reason.cause());
    (cause, sim.server().get(pawns[0]).map(|pawn| pawn.calls))
}

#[test]
fn a_client_that_resumes_is_held_to_the_call_limit_over_the_whole_outage() {
    assert_eq!(call_through_an_outage(60), (None, Some(45_000)));
    assert_eq!(call_through_an_outage(200), (Some(Cause::OverLimit), None));
}
