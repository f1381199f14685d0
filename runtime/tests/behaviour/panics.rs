//! A host that catches the game's panic either carries on or is told that it cannot.

use std::net::SocketAddr;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use netrole::prelude::*;
use netrole::sim::{Link, Sim};
use netrole::{Admission, Cause, Error, GameMode, Options, ReplyError};

use crate::common::*;

#[derive(Actor, Default)]
struct Bomb {
    #[replicate(predict)]
    steps: u32,
    #[replicate(notify = on_fuse)]
    fuse: u32,
    #[replicate(if = "self.check_condition()")]
    secret: u8,
    /// Where it panics next.
    trigger: &'static str,
}

impl Bomb {
    fn reach(&mut self, place: &str) {
        if self.trigger == place {
            self.trigger = "";
            panic!("boom in {place}");
        }
    }

    fn check_condition(&self) -> bool {
        assert_ne!(self.trigger, "condition");
        true
    }
}

#[methods]
impl Bomb {
    #[rpc(server, reliable)]
    fn poke(&mut self, _cx: &mut Authority<Self>) -> bool {
        self.reach("rpc");
        true
    }

    #[rpc(server, predicted)]
    fn step(&mut self, _cx: &mut Cx<Self>) {
        self.steps += 1;
        self.reach("move");
    }

    #[on(begin_play)]
    fn begin(&mut self, _cx: &mut Cx<Self>) {
        self.reach("begin_play");
    }

    #[on(tick)]
    fn tick(&mut self, _cx: &mut Cx<Self>) {
        self.reach("tick");
    }

    #[on(end_play)]
    fn end(&mut self, _cx: &mut Cx<Self>) {
        self.reach("end_play");
    }

    fn on_fuse(&mut self, _cx: &mut Cx<Self>, _old: u32) {
        self.reach("notify");
    }
}

/// The message of the panic.
#[track_caller]
fn caught<R>(call: impl FnOnce() -> R) -> String {
    let panic = catch_unwind(AssertUnwindSafe(call)).err().expect("nothing panicked");
    panic.downcast::<String>().map_or_else(|_| "a literal".to_owned(), |text| *text)
}

fn range() -> (Sim, ClientId, Id<Bomb>) {
    let (mut sim, [ann]) = game::<Bomb, 1>();
    let bomb = spawn_for(&mut sim, ann, Bomb::default());
    sim.settle().unwrap();
    (sim, ann, bomb)
}

/// Moves, calls, state and destruction all still work.
#[track_caller]
fn assert_sound(mut sim: Sim, ann: ClientId, bomb: Id<Bomb>) {
    sim.settle().unwrap();
    let steps = sim.server().get(bomb).unwrap().steps;
    let play = |bomb: &mut Bomb, cx: &mut Cx<Bomb>| (bomb.step(cx), bomb.poke(cx)).1;
    let mut reply = sim.client_mut(ann).with(bomb, play).unwrap();
    edit(&mut sim, bomb).secret = 9;
    sim.settle().unwrap();
    assert_eq!(reply.poll(), Some(Ok(true)));
    assert_eq!((copy(&sim, ann, bomb).steps, copy(&sim, ann, bomb).secret), (steps + 1, 9));
    sim.server_mut().destroy(bomb).unwrap();
    sim.settle().unwrap();
    assert!(!sim.client(ann).contains(bomb));
}

#[test]
fn a_server_goes_on_after_a_panic_in_a_call_a_move_or_a_tick() {
    for place in ["rpc", "move", "tick"] {
        let (mut sim, ann, bomb) = range();
        edit(&mut sim, bomb).trigger = place;
        let play = |bomb: &mut Bomb, cx: &mut Cx<Bomb>| (bomb.step(cx), bomb.poke(cx)).1;
        let mut reply = sim.client_mut(ann).with(bomb, play).unwrap();
        assert_eq!(caught(|| sim.run(10)), format!("boom in {place}"));
        sim.settle().unwrap();
        assert_eq!(
            reply.poll(),
            Some(if place == "rpc" { Err(ReplyError::Refused) } else { Ok(true) })
        );
        assert_sound(sim, ann, bomb);
    }
}

#[test]
fn the_update_in_which_a_timer_and_a_tick_hook_panic_is_completed() {
    let (mut sim, ann, bomb) = range();
    let (server, tick) = (sim.server().tick() + 1, sim.server().tick());
    sim.server_mut().before_tick(move |it| assert_ne!(it.tick(), server));
    let start = |_: &mut Bomb, cx: &mut Authority<Bomb>| {
        cx.after(Duration::ZERO, |_, _| panic!("timer"));
        cx.after(Duration::ZERO, |bomb, _| bomb.fuse = 5);
    };
    sim.server_mut().with(bomb, start).unwrap();
    caught(|| sim.run(1));
    assert_eq!((sim.server().tick(), sim.server().get(bomb).unwrap().fuse), (tick + 1, 5));
    assert_eq!(sim.server_mut().drain_errors().collect::<Vec<_>>(), [Error::Panicked(bomb.any())]);
    assert_sound(sim, ann, bomb);
}

#[test]
fn a_server_goes_on_after_a_panic_between_updates() {
    let (mut sim, ann, bomb) = range();
    let server = sim.server_mut();
    assert_eq!(
        caught(|| server.spawn(Bomb { trigger: "begin_play", ..Bomb::default() })),
        "boom in begin_play"
    );
    let other = server.spawn(Bomb { trigger: "end_play", ..Bomb::default() });
    caught(|| server.with(bomb, |_, cx| cx.with(other, |_, _| panic!("nested"))));
    assert_eq!(caught(|| server.destroy(other)), "boom in end_play");
    assert!(!server.contains(other));
    assert_sound(sim, ann, bomb);
}

#[test]
fn a_client_goes_on_after_a_panic_in_a_notify_a_tick_or_a_move() {
    for place in ["notify", "tick", "move"] {
        let (mut sim, ann, bomb) = range();
        sim.client_mut(ann).get_mut(bomb).unwrap().trigger = place;
        edit(&mut sim, bomb).fuse = 1;
        let play = || {
            sim.client_mut(ann).with(bomb, |bomb, cx| bomb.step(cx)).unwrap();
            sim.run(10);
        };
        assert_eq!(caught(play), format!("boom in {place}"));
        assert_sound(sim, ann, bomb);
    }
}

struct Doorman;

impl GameMode for Doorman {
    fn pre_login(
        &mut self,
        _: &mut Server,
        _: ClientId,
        _: &Options,
        _: Option<SocketAddr>,
    ) -> Admission {
        panic!("the password file is gone")
    }
}

#[test]
fn a_panic_in_pre_login_admits_nobody() {
    let (mut sim, ann, bomb) = range();
    sim.server_mut().set_game_mode(Doorman, &Options::new());
    let bob = sim.dial(Link::new(), ClientConfig::default());
    caught(|| sim.run(10));
    sim.run(10);
    assert_eq!(sim.client(bob).disconnect_reason().unwrap().cause(), Cause::Refused);
    assert!(sim.server().game_mode::<Doorman>().is_some());
    assert_sound(sim, ann, bomb);
}

#[test]
fn a_panic_in_a_condition_tells_clients_and_every_later_call() {
    let (mut sim, ann, bomb) = range();
    edit(&mut sim, bomb).trigger = "condition";
    caught(|| sim.run(1));
    let bob = sim.dial(Link::new(), ClientConfig::default());
    sim.run(10);
    for client in [ann, bob] {
        let reason = sim.client(client).disconnect_reason().unwrap();
        assert_eq!((reason.cause(), reason.message()), (Cause::Shutdown, "the server has failed"));
    }
    assert!(matches!(sim.settle(), Err(netrole::sim::SimError::Game(Error::Broken))));
    let server = sim.server_mut();
    assert_eq!(server.drain_errors().last(), Some(Error::Broken));
    let outcomes = [
        server.destroy(bomb),
        server.with(bomb, |_, _| ()),
        server.kick(ann, ""),
        server.place(0, Bomb::default()).map(drop),
    ];
    assert_eq!(outcomes, [(); 4].map(|()| Err(Error::Broken)));
}
