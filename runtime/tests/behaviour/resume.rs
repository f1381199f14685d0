//! A client that loses its connection carries on over another.

use netrole::memory::{Hub, MemoryConnection};
use netrole::prelude::*;
use netrole::sim::{Link, Sim};
use netrole::transport::{Connection, Fallback};
use netrole::{Cause, ConnectionEvent, Disconnect};

use crate::common::*;

#[derive(Actor, Default)]
struct Thing {
    #[replicate]
    value: u32,
    calls: Vec<u32>,
}

#[methods]
impl Thing {
    #[rpc(server, reliable)]
    fn up(&mut self, cx: &mut Authority<Self>, serial: u32) {
        self.calls.push(serial);
        self.down(cx, serial);
    }

    #[rpc(client, reliable)]
    fn down(&mut self, _cx: &mut Cx<Self>, serial: u32) {
        self.calls.push(serial);
    }
}

fn schema() -> Schema {
    Schema::new("test").with::<Thing>()
}

fn start(config: ServerConfig, link: Link, seed: u64) -> (Sim, ClientId, Id<Thing>) {
    let mut sim = Sim::new(Server::new(&schema(), config), seed);
    let ann = sim.dial_resumable(link, ClientConfig::default());
    ticks_until(&mut sim, |sim| sim.client(ann).is_connected());
    let own = spawn_for(&mut sim, ann, Thing::default());
    sim.settle().unwrap();
    sim.server_mut().drain_connection_events().count();
    (sim, ann, own)
}

fn reason(sim: &mut Sim, client: ClientId) -> Disconnect {
    ticks_until(sim, |sim| sim.client(client).disconnect_reason().is_some());
    sim.client(client).disconnect_reason().unwrap().clone()
}

#[test]
fn what_changed_while_it_was_away_is_there_once_when_it_is_back() {
    let (mut sim, ann, own) = start(ServerConfig::default(), Link::new().rtt(ms(100)), 0);
    let [x, y] = [1, 2].map(|value| sim.server_mut().spawn(Thing { value, calls: Vec::new() }));
    sim.settle().unwrap();
    sim.set_link(ann, cut());
    sim.run(600);
    assert!(
        sim.client(ann).is_resuming()
            && sim.client(ann).is_connected()
            && sim.server().is_interrupted(ann)
    );
    sim.server_mut().destroy(x).unwrap();
    edit(&mut sim, y).value = 20;
    let z = sim.server_mut().spawn(Thing { value: 30, calls: Vec::new() });
    sim.set_link(ann, Link::new().rtt(ms(100)));
    sim.settle().unwrap();

    let mut held: Vec<_> =
        sim.client(ann).iter::<Thing>().map(|(id, thing)| (id, thing.value)).collect();
    held.sort();
    assert_eq!(held, [(own, 0), (y, 20), (z, 30)]);
    assert_eq!((sim.client(ann).id(), sim.server().owner_of(own)), (Some(ann), Some(ann)));
    let events: Vec<_> = sim.server_mut().drain_connection_events().collect();
    assert!(
        matches!(&events[..], [ConnectionEvent::Interrupted(_, why), ConnectionEvent::Resumed(_)] if why.cause() == Cause::TimedOut),
        "{events:?}"
    );
}

#[test]
fn reliable_calls_run_once_and_in_order_across_many_connections() {
    for seed in seeds(12) {
        let ((mut sim, ann, own), mut rng) =
            (start(ServerConfig::default(), terrible(), seed), Rng::new(seed));
        for serial in 0..600 {
            sim.client_mut(ann).with(own, |thing, cx| thing.up(cx, serial)).unwrap();
            if rng.one_in(25) {
                sim.break_connection(ann);
            }
            sim.run(1);
        }
        sim.settle().unwrap();
        let all: Vec<_> = (0..600).collect();
        assert_eq!((&edit(&mut sim, own).calls.clone(), &copy(&sim, ann, own).calls), (&all, &all));
    }
}

#[test]
fn after_the_grace_both_ends_give_up_and_the_actors_go() {
    let (mut sim, ann, own) = start(ServerConfig::default().resume_grace(ms(5000)), Link::new(), 0);
    sim.set_link(ann, cut());
    sim.run(14 * 30);
    assert!(sim.server().contains(own));
    sim.run(2 * 30);
    assert!(!sim.server().contains(own) && sim.server().clients().count() == 0);
    assert_eq!(sim.client(ann).disconnect_reason().unwrap().cause(), Cause::Expired);
}

#[test]
fn a_frozen_client_resumes_in_time_or_is_told_why_not() {
    for (seconds, cause) in [(30, None), (60, Some(Cause::Expired))] {
        let (mut sim, ann, _) = start(ServerConfig::default(), Link::new().rtt(ms(50)), 0);
        sim.set_paused(ann, true);
        sim.run(seconds * 30);
        sim.connect(Link::new()).unwrap();
        sim.set_paused(ann, false);
        sim.run(30);
        assert_eq!(sim.client(ann).disconnect_reason().map(Disconnect::cause), cause);
        assert!(!sim.client(ann).is_resuming());
        sim.settle().unwrap();
    }
}

#[test]
fn a_kick_or_a_shutdown_during_an_outage_is_told_afterwards() {
    for cause in [Cause::Kicked, Cause::Shutdown] {
        let (mut sim, ann, _) = start(ServerConfig::default(), Link::new(), 0);
        sim.set_link(ann, cut());
        sim.break_connection(ann);
        sim.run(30);
        match cause {
            Cause::Kicked => sim.server_mut().kick(ann, "goodbye").unwrap(),
            _ => sim.server_mut().shut_down("goodbye"),
        }
        sim.run(30);
        assert_eq!(sim.server().clients().count(), 0);
        sim.set_link(ann, Link::new());
        assert_eq!(reason(&mut sim, ann), Disconnect::new(cause, "goodbye"));
    }
}

#[test]
fn leaving_and_a_grace_of_zero_keep_no_place() {
    let (mut sim, ann, _) = start(ServerConfig::default(), Link::new(), 0);
    sim.client_mut(ann).disconnect();
    sim.run(2);
    assert_eq!(sim.server().clients().count(), 0);

    let (mut sim, ann, _) = start(ServerConfig::default().resume_grace(ms(0)), Link::new(), 0);
    sim.break_connection(ann);
    sim.run(1);
    assert_eq!((sim.server().clients().count(), sim.client(ann).is_connected()), (0, false));
}

#[test]
fn a_wrong_token_takes_nobodys_place() {
    let (hub, mut server) = (Hub::new(), Server::new(&schema(), ServerConfig::default()));
    server.listen(hub.listener());
    let dialler = hub.clone();
    let mut ann = Client::resumable(&schema(), ClientConfig::default(), move || {
        Ok::<_, String>(dialler.dial())
    })
    .unwrap();
    let mut guesser = hub.dial();
    for frame in 0..10 {
        if frame == 5 {
            guesser.send(&[&b"\0netrole\x02\0"[..], &[0; 16], &[9; 8]].concat());
        }
        server.update(ms(34));
        ann.update(ms(34));
    }
    assert_eq!(guesser.receive().unwrap_err().cause(), Cause::Expired);
    assert!(ann.is_connected() && !ann.is_resuming());
}

#[test]
fn a_fallback_is_used_only_when_the_server_is_unreachable() {
    let failed = |cause| {
        let hub = Hub::new();
        let connection: MemoryConnection = hub.dial();
        netrole::transport::Listener::accept(&mut hub.listener())
            .unwrap()
            .close(&Disconnect::new(cause, format!("{cause:?}")));
        connection
    };
    for (cause, expected) in [
        (Cause::Untrusted, "Untrusted"),
        (Cause::Full, "Full"),
        (Cause::Unreachable, "Unreachable; then Unreachable"),
    ] {
        let mut both =
            Fallback::new(failed(cause), move || Ok::<_, String>(failed(Cause::Unreachable)));
        assert_eq!(
            both.receive().and_then(|_| both.receive()).unwrap_err(),
            Disconnect::new(cause, expected)
        );
    }
}

#[test]
fn a_resume_waits_for_room_among_the_logins() {
    struct OnlyTheFirst(bool);

    impl netrole::GameMode for OnlyTheFirst {
        fn pre_login(
            &mut self,
            _: &mut Server,
            _: ClientId,
            _: &netrole::Options,
            _: Option<std::net::SocketAddr>,
        ) -> netrole::Admission {
            if std::mem::take(&mut self.0) {
                netrole::Admission::Accept
            } else {
                netrole::Admission::Defer
            }
        }
    }

    let mut sim = Sim::new(
        Server::new(&Schema::new("test"), ServerConfig::default().max_pending_logins(1)),
        1,
    );
    sim.server_mut().set_game_mode(OnlyTheFirst(true), &netrole::Options::new());
    let ann = sim.dial_resumable(Link::new(), ClientConfig::default());
    sim.run(20);
    let bob = sim.dial(Link::new(), ClientConfig::default());
    sim.run(20);
    sim.break_connection(ann);
    sim.run(60);
    assert!(sim.client(ann).is_resuming());
    sim.server_mut().admit(bob).unwrap();
    sim.run(60);
    assert!(sim.client(ann).is_connected() && !sim.client(ann).is_resuming());
}
