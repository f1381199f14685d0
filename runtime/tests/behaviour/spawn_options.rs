//! An actor can be set up before its `begin_play`, and the game is warned if it does that after.

use netrole::prelude::*;
use netrole::sim::Sim;
use netrole::{Error, SpawnOptions};

use crate::common::*;

const RED: u8 = 1;

#[derive(Actor, Default)]
struct Marker;

#[methods]
impl Marker {
    #[on(begin_play)]
    fn start(&mut self, cx: &mut Authority<Self>) {
        let id = cx.id();
        let (links, priority) =
            ((cx.owner(), cx.base_of(id), cx.instigator()), cx.settings_of(id).unwrap().priority);
        note(cx, format!("{links:?} {priority}"));
        self.beep(cx);
    }

    #[on(owner_changed)]
    fn handed_over(&mut self, cx: &mut Authority<Self>) {
        note(cx, "owner changed");
    }

    #[rpc(multicast, reliable)]
    fn beep(&mut self, cx: &mut Cx<Self>) {
        if cx.authority().is_none() {
            note(cx, "beep");
        }
    }
}

/// Ann is red, and Bob is not.
fn teams() -> (Sim, [ClientId; 2]) {
    let (mut sim, [ann, bob]) = game::<Marker, 2>();
    sim.server_mut().join_group(ann, RED).unwrap();
    (sim, [ann, bob])
}

#[test]
fn a_call_in_begin_play_reaches_only_those_for_whom_the_actor_was_set_up() {
    let ways: [fn([ClientId; 2]) -> SpawnOptions; 3] = [
        |_| SpawnOptions::new().group(RED),
        |[ann, _]| SpawnOptions::new().owner(ann).configure(|settings| settings.owner_only = true),
        |[_, bob]| SpawnOptions::new().override_relevancy(bob, false),
    ];
    for (options, is_placed) in ways.into_iter().flat_map(|way| [(way, false), (way, true)]) {
        let (mut sim, clients) = teams();
        if is_placed {
            sim.server_mut().place_with(0, Marker, options(clients)).unwrap();
            clients.iter().for_each(|client| _ = sim.client_mut(*client).place(0, Marker).unwrap());
        } else {
            sim.server_mut().spawn_with(Marker, options(clients)).unwrap();
        }
        sim.settle().unwrap();
        assert_eq!(clients.map(|client| log(&mut sim, client).len()), [1, 0]);
        assert_eq!(sim.server_mut().drain_errors().count(), 0);
    }
}

#[test]
fn begin_play_sees_every_option_also_when_an_actor_spawns() {
    let (mut sim, [ann, _]) = teams();
    let [pawn, raft] = [(); 2].map(|()| spawn_for(&mut sim, ann, Marker));
    server_log(&mut sim);
    let options = SpawnOptions::new()
        .owner(pawn)
        .base(raft)
        .instigator(pawn)
        .configure(|it| it.priority = 3.0);
    sim.server_mut().with(pawn, |_, cx| cx.spawn_with(Marker, options)).unwrap().unwrap();
    assert_eq!(server_log(&mut sim), ["(Some(ClientId(1)), Some(#2), Some(#1)) 3"]);
}

#[test]
fn bad_options_spawn_nothing() {
    let (mut sim, [ann, _]) = teams();
    let gone = sim.server_mut().spawn(Marker);
    sim.server_mut().destroy(gone).unwrap();
    sim.client_mut(ann).disconnect();
    sim.settle().unwrap();
    for (options, expected) in [
        (SpawnOptions::new().base(gone), Error::NoSuchActor(gone.any())),
        (SpawnOptions::new().owner(gone), Error::NoSuchActor(gone.any())),
        (SpawnOptions::new().owner(ann), Error::NoSuchClient(ann)),
        (SpawnOptions::new().override_relevancy(ann, true), Error::NoSuchClient(ann)),
        (
            SpawnOptions::new().configure(|it| it.priority = 0.0),
            Error::BadSettings("`priority` must be a finite number above zero"),
        ),
    ] {
        assert_eq!(sim.server_mut().spawn_with(Marker, options), Err(expected));
    }
    assert_eq!(sim.server().iter::<Marker>().count(), 0);
}

#[test]
fn grouping_after_begin_play_has_called_is_reported_once() {
    let (mut sim, [_, bob]) = teams();
    for _ in 0..2 {
        let marker = sim.server_mut().spawn(Marker);
        sim.server_mut().add_to_group(marker, RED).unwrap();
        sim.settle().unwrap();
    }
    let errors: Vec<_> = sim.server_mut().drain_errors().collect();
    assert!(
        matches!(&errors[..], [Error::CalledBeforeSetUp { client, .. }] if *client == bob),
        "{errors:?}"
    );
    assert!(
        errors[0].to_string().contains("`Marker::beep`")
            && errors[0].to_string().contains("`spawn_with`")
    );
}

#[derive(Actor, Default)]
struct Flare;

#[methods]
impl Flare {
    #[on(begin_play)]
    fn start(&mut self, cx: &mut Authority<Self>) {
        self.hiss(cx);
    }

    #[rpc(multicast, unreliable)]
    fn hiss(&mut self, _cx: &mut Cx<Self>) {}
}

#[test]
fn it_is_reported_for_an_unreliable_call_too() {
    let (mut sim, [_]) = game::<Flare, 1>();
    let flare = sim.server_mut().spawn(Flare);
    sim.server_mut().add_to_group(flare, RED).unwrap();
    sim.settle().unwrap();
    assert!(matches!(
        sim.server_mut().drain_errors().next(),
        Some(Error::CalledBeforeSetUp { .. })
    ));
}
