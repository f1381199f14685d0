//! Level actors that are unloaded and placed again.

use std::time::Duration;

use netrole::insight::Reason;
use netrole::prelude::*;
use netrole::replay::{Playback, Replay};
use netrole::sim::{Link, Sim};
use netrole::{Cause, ConnectionEvent, Error, ReplyError};

use crate::common::*;

#[derive(Actor, Clone, Debug, Default, PartialEq)]
struct Chunk {
    #[replicate]
    depth: u32,
    #[replicate]
    cells: Vec<u8>,
}

#[methods]
impl Chunk {
    #[on(end_play)]
    #[simulated]
    fn end(&mut self, cx: &mut Cx<Self>) {
        note(cx, "end");
    }

    #[rpc(multicast, reliable)]
    fn rumble(&mut self, cx: &mut Cx<Self>, depth: u32) {
        note(cx, format!("rumble {depth} at {}", self.depth));
    }

    #[rpc(client, reliable)]
    fn survey(&mut self, _cx: &mut Cx<Self>) -> u32 {
        self.depth
    }
}

#[derive(Actor, Default)]
struct Bell {
    #[replicate(location)]
    position: [f32; 2],
}

#[methods]
impl Bell {
    #[rpc(multicast, reliable)]
    fn ring(&mut self, cx: &mut Cx<Self>) {
        note(cx, "ring");
    }
}

fn schema() -> Schema {
    Schema::new("mine").with::<Chunk>().with::<Bell>()
}

/// It does not compress, so what is sent of it shows in the traffic.
fn generated(seed: u64) -> Chunk {
    Chunk { depth: 0, cells: Rng::new(seed).bytes(5000) }
}

/// Both sides have placed one chunk, with the key 0.
fn mine<const N: usize>(link: Link, seed: u64) -> (Sim, [ClientId; N], Id<Chunk>) {
    let (mut sim, clients) = game_with(&schema(), ServerConfig::default(), link, seed);
    let id = sim.server_mut().place(0, generated(0)).unwrap();
    for client in clients {
        sim.client_mut(client).place(0, generated(0)).unwrap();
    }
    sim.settle().unwrap();
    (sim, clients, id)
}

fn dig(sim: &mut Sim, id: Id<Chunk>) {
    let chunk = edit(sim, id);
    chunk.depth += 1;
    let cell = chunk.depth as usize * 37 % chunk.cells.len();
    chunk.cells[cell] ^= 0xff;
}

fn rumble(sim: &mut Sim, id: Id<Chunk>) {
    sim.server_mut().with(id, |chunk, cx| chunk.rumble(cx, chunk.depth)).unwrap();
}

#[track_caller]
fn assert_converges(sim: &mut Sim, client: ClientId, id: Id<Chunk>) {
    sim.settle().unwrap();
    assert_eq!(sim.client(client).disconnect_reason(), None);
    assert!(copy(sim, client, id) == sim.server().get(id).unwrap());
}

#[test]
fn a_client_that_unloads_is_sent_nothing_until_it_places_again() {
    let (mut sim, [ann, bob], id) = mine(Link::new(), 0);
    dig(&mut sim, id);
    sim.settle().unwrap();
    sim.client_mut(ann).unload(id).unwrap();
    assert_eq!(log(&mut sim, ann), ["end"]);
    sim.settle().unwrap();
    assert!(!sim.client(ann).contains(id) && sim.client(bob).contains(id));
    assert_eq!([ann, bob].map(|client| sim.server().stats(client).unwrap().actors), [0, 1]);
    assert_eq!(sim.server().explain(id, "depth", ann).unwrap().reason, Reason::NotPlaced);

    assert!(cost(&mut sim, ann, |sim| edit(sim, id).cells = generated(1).cells) < 30);
    assert_eq!(sim.client_mut(ann).place(0, generated(0)), Ok(id));
    assert_converges(&mut sim, ann, id);
}

#[test]
fn placing_again_costs_only_what_has_been_dug() {
    let (mut sim, [ann], id) = mine(Link::new(), 0);
    edit(&mut sim, id).cells[100..2100].copy_from_slice(&Rng::new(9).bytes(2000));
    sim.settle().unwrap();
    let bytes = cost(&mut sim, ann, |sim| {
        sim.client_mut(ann).unload(id).unwrap();
        sim.client_mut(ann).place(0, generated(0)).unwrap();
    });
    assert!((2000..4000).contains(&bytes), "{bytes}");
    assert_converges(&mut sim, ann, id);
}

#[test]
fn only_a_level_actor_that_is_here_can_be_unloaded() {
    let (mut sim, [ann], id) = mine(Link::new(), 0);
    let bell = sim.server_mut().spawn(Bell::default());
    sim.settle().unwrap();
    let expected = [Err(Error::NotPlaced(bell.any())), Ok(()), Err(Error::NoSuchActor(id.any()))];
    let ids = [bell.any(), id.any(), id.any()];
    assert_eq!(ids.map(|id| sim.client_mut(ann).unload(id)), expected);
    assert_eq!(ids.map(|id| sim.server_mut().unload(id)), expected);
}

#[test]
fn calls_on_what_a_client_has_unloaded_are_dropped_and_hold_up_nothing() {
    let (mut sim, [ann], id) = mine(Link::new().rtt(ms(200)), 0);
    let bell = sim.server_mut().spawn(Bell::default());
    sim.server_mut().set_owner(id, ann).unwrap();
    sim.settle().unwrap();
    sim.client_mut(ann).unload(id).unwrap();
    // First before the server has heard, then after, and then after it has forgotten.
    for (round, error) in
        [ReplyError::Refused, ReplyError::NotSent, ReplyError::Refused].into_iter().enumerate()
    {
        if round == 2 {
            sim.server_mut().unload(id).unwrap();
            sim.settle().unwrap();
            sim.server_mut().place(0, generated(0)).unwrap();
            sim.server_mut().set_owner(id, ann).unwrap();
        }
        log(&mut sim, ann);
        rumble(&mut sim, id);
        let mut reply = sim.server_mut().with(id, |chunk, cx| chunk.survey(cx)).unwrap();
        sim.server_mut().with(bell, |bell, cx| bell.ring(cx)).unwrap();
        sim.settle().unwrap();
        assert_eq!(log(&mut sim, ann), ["ring"]);
        assert_eq!(reply.poll(), Some(Err(error)), "round {round}");
        assert_eq!(sim.server().stats(ann).unwrap().actors, 1);
    }
    sim.client_mut(ann).place(0, generated(0)).unwrap();
    sim.settle().unwrap();
    rumble(&mut sim, id);
    sim.settle().unwrap();
    assert_eq!(log(&mut sim, ann), ["rumble 0 at 0"]);
}

#[test]
fn a_call_still_waits_for_an_actor_that_was_never_placed() {
    let (mut sim, [ann], id) = mine(Link::new(), 0);
    sim.client_mut(ann).unload(id).unwrap();
    let other = sim.server_mut().place(1, generated(1)).unwrap();
    rumble(&mut sim, other);
    sim.run(30);
    sim.client_mut(ann).place(1, generated(1)).unwrap();
    sim.settle().unwrap();
    assert_eq!(log(&mut sim, ann), ["end", "rumble 0 at 0"]);
}

#[test]
fn the_server_unloads_without_destroying() {
    let (mut sim, [ann], id) = mine(Link::new(), 0);
    dig(&mut sim, id);
    sim.settle().unwrap();
    sim.server_mut().unload(id).unwrap();
    assert_eq!(server_log(&mut sim), ["end"]);
    let late = sim.connect(Link::new()).unwrap();
    sim.settle().unwrap();
    sim.client_mut(late).place(0, generated(0)).unwrap();
    sim.settle().unwrap();
    assert_eq!([ann, late].map(|client| copy(&sim, client, id).depth), [1, 0]);
    assert_eq!(log(&mut sim, ann), NOTHING);

    // These are the values that both loaded, so only what is known of Ann's copy can undo the digging.
    for seed in [0, 1, 0] {
        assert_eq!(sim.server_mut().place(0, generated(seed)), Ok(id));
        assert_converges(&mut sim, ann, id);
        assert_converges(&mut sim, late, id);
        sim.server_mut().unload(id).unwrap();
        sim.settle().unwrap();
    }
}

#[test]
fn unloading_an_actor_that_is_being_sent_together_does_not_destroy_it() {
    let (mut sim, [ann], id) = mine(Link::new(), 0);
    let bell = sim.server_mut().spawn(Bell::default());
    sim.settle().unwrap();
    sim.server_mut().send_together([id.any(), bell.any()]).unwrap();
    sim.server_mut().unload(id).unwrap();
    sim.settle().unwrap();
    assert!(sim.client(ann).contains(id));
}

#[test]
fn a_waiting_call_runs_though_the_next_actor_under_its_key_is_destroyed_in_a_set() {
    let (mut sim, [ann], other) = mine(Link::new(), 0);
    let id = sim.server_mut().place(1, Chunk::default()).unwrap();
    rumble(&mut sim, id);
    sim.server_mut().unload(id).unwrap();
    sim.server_mut().place(1, Chunk::default()).unwrap();
    sim.run(5);
    sim.server_mut().send_together([id, other]).unwrap();
    sim.server_mut().destroy(id).unwrap();
    sim.run(5);
    sim.client_mut(ann).place(1, Chunk::default()).unwrap();
    sim.settle().unwrap();
    assert_eq!(log(&mut sim, ann), ["rumble 0 at 0", "end"]);
}

#[test]
fn an_untouched_actor_that_the_server_places_again_is_not_sent() {
    let (mut sim, [ann], id) = mine(Link::new(), 0);
    for ticks in [0, 3] {
        let bytes = cost(&mut sim, ann, |sim| {
            sim.server_mut().unload(id).unwrap();
            sim.run(ticks);
            sim.server_mut().place(0, generated(0)).unwrap();
        });
        assert!(bytes < 30, "{bytes}");
    }
    assert_eq!(sim.server().explain(id, "cells", ann).unwrap().reason, Reason::UpToDate);
}

#[test]
fn calls_before_and_after_placing_again_in_one_tick_run_in_order() {
    for seed in seeds(12) {
        let (mut sim, [ann], id) = mine(terrible(), seed);
        for depth in [1, 2, 3] {
            sim.server_mut().unload(id).unwrap();
            sim.server_mut().place(0, Chunk { depth, ..generated(depth.into()) }).unwrap();
            rumble(&mut sim, id);
        }
        assert_converges(&mut sim, ann, id);
        let heard: Vec<_> = log(&mut sim, ann).iter().map(|line| line[..8].to_owned()).collect();
        assert_eq!(heard, ["rumble 1", "rumble 2", "rumble 3"]);
    }
}

#[test]
fn what_an_unloaded_actor_owned_or_carried_stays_without_it() {
    let (mut sim, [ann]) = game_with(&schema(), ServerConfig::default(), Link::new(), 0);
    let server = sim.server_mut();
    let tower = server.place(0, Bell { position: [10.0, 0.0] }).unwrap();
    let bell = server.spawn(Bell { position: [11.0, 0.0] });
    server.set_owner(tower, ann).unwrap();
    server.set_owner(bell, tower).unwrap();
    server.attach(bell, tower).unwrap();
    let place = server.location_of::<[f32; 2]>(bell);
    server.with(tower, |_, cx| cx.unload(tower).unwrap()).unwrap();
    server.place(0, Bell::default()).unwrap();
    assert_eq!((server.owner_of(bell), server.base_of(bell)), (None, None));
    assert_eq!((server.location_of(bell), server.owner_of(tower)), (place, None));
}

#[test]
fn an_actor_that_was_destroyed_or_torn_off_first_is_gone_for_good() {
    let (mut sim, [], id) = mine(Link::new(), 0);
    let server = sim.server_mut();
    server.with(id, |_, cx| cx.destroy(id).and_then(|()| cx.unload(id)).unwrap()).unwrap();
    let torn = server.place(1, generated(1)).unwrap();
    server.tear_off(torn).unwrap();
    server.unload(torn).unwrap();
    for key in [0, 1] {
        assert_eq!(server.place(key, generated(0)), Err(Error::KeyTaken(key)));
    }
}

#[test]
fn a_key_may_change_its_type_only_for_clients_that_have_unloaded_it() {
    let (mut sim, [ann, bob], id) = mine(Link::new(), 0);
    dig(&mut sim, id);
    sim.client_mut(ann).unload(id).unwrap();
    sim.settle().unwrap();
    sim.server_mut().unload(id).unwrap();
    let bell = sim.server_mut().place(0, Bell { position: [1.0, 2.0] }).unwrap();
    sim.client_mut(ann).place(0, Bell::default()).unwrap();
    sim.settle().unwrap();
    assert_eq!(copy(&sim, ann, bell).position, [1.0, 2.0]);
    assert_eq!(sim.client(bob).disconnect_reason().unwrap().cause(), Cause::Incompatible);
}

#[test]
fn both_sides_stream_at_random_on_a_bad_link_that_breaks() {
    for seed in seeds(40) {
        let config = ServerConfig::default().resume_grace(ms(20_000));
        let (mut sim, mut rng) = (Sim::new(Server::new(&schema(), config), seed), Rng::new(seed));
        let ann = sim.dial_resumable(terrible(), ClientConfig::default());
        let ids = [0, 1].map(|key| sim.server_mut().place(key, generated(0)).unwrap());
        for key in [0, 1] {
            sim.client_mut(ann).place(key, generated(0)).unwrap();
        }
        sim.settle().unwrap();
        for step in 1..=300 {
            let (key, chunk) = (rng.below(2), generated(rng.below(3) as u64 / 2));
            let id = ids[key];
            match (rng.below(12), sim.server().contains(id)) {
                (0, true) => sim.server_mut().unload(id).unwrap(),
                (0..5, false) => _ = sim.server_mut().place(key as u32, chunk).unwrap(),
                (1 | 2, true) => dig(&mut sim, id),
                (3, true) => rumble(&mut sim, id),
                (4, true) => _ = sim.server_mut().send_together(ids),
                (5, _) => _ = sim.client_mut(ann).unload(id),
                (6..9, _) => _ = sim.client_mut(ann).place(key as u32, chunk),
                _ => sim.run(rng.below(6) as u32),
            }
            if step == 120 {
                sim.break_connection(ann);
            }
            if step % 50 == 0 {
                sim.settle().unwrap();
            }
        }
        for (key, id) in (0..).zip(ids) {
            _ = sim.server_mut().place(key, generated(0));
            _ = sim.client_mut(ann).place(key, generated(0));
            assert_converges(&mut sim, ann, id);
        }
    }
}

#[test]
fn a_client_converges_after_more_unloading_than_either_end_remembers() {
    const KEYS: u32 = 20_000;
    let (mut sim, [ann, bob]) = game_with(&schema(), ServerConfig::default(), Link::new(), 0);
    let bell = |x| Bell { position: [x, 0.0] };
    let ids: Vec<_> =
        (0..KEYS).map(|key| sim.server_mut().place(key, bell(0.0)).unwrap()).collect();
    for (key, id) in (0..).zip(&ids) {
        sim.client_mut(ann).place(key, bell(0.0)).unwrap();
        sim.client_mut(bob).place(key, bell(0.0)).unwrap();
        sim.client_mut(bob).unload(*id).unwrap();
        sim.server_mut().get_mut(*id).unwrap().position[0] = 1.0;
    }
    sim.settle().unwrap();
    ids.iter().for_each(|id| sim.server_mut().unload(*id).unwrap());
    sim.settle().unwrap();
    for key in [0, KEYS - 1] {
        let id = sim.server_mut().place(key, bell(0.0)).unwrap();
        sim.server_mut().with(id, |bell, cx| bell.ring(cx)).unwrap();
    }
    for key in 1..KEYS - 1 {
        sim.server_mut().place(key, bell(0.0)).unwrap();
    }
    sim.settle().unwrap();
    assert!(ids.iter().all(|id| copy(&sim, ann, *id).position == [0.0; 2]));
    assert_eq!([ann, bob].map(|client| log(&mut sim, client).len()), [2, 0]);
}

fn take_loaded(sim: &mut Sim) -> Vec<ClientId> {
    let loaded =
        |event| if let ConnectionEvent::Loaded(client) = event { Some(client) } else { None };
    sim.server_mut().drain_connection_events().filter_map(loaded).collect()
}

#[test]
fn the_server_hears_once_that_a_level_is_loaded_and_has_the_placements_by_then() {
    on_terrible_links(&schema(), |sim, [ann, bob]| {
        for level in ["cave", "shaft"] {
            sim.server_mut().change_level(level);
            assert!(!sim.server().has_loaded(ann));
            let bell = || Bell { position: [1.0, 0.0] };
            let ids: Vec<_> =
                (0..2000).map(|key| sim.server_mut().place(key, bell()).unwrap()).collect();
            ticks_until(sim, |sim| sim.client(ann).level() == level);
            (0..2000).for_each(|key| _ = sim.client_mut(ann).place(key, bell()).unwrap());
            sim.client_mut(ann).finish_loading();
            ticks_until(sim, |sim| sim.server().has_loaded(ann));
            let reason = sim.server().explain(ids[1999], "position", ann).unwrap().reason;
            assert_eq!(reason, Reason::UpToDate);
            sim.client_mut(ann).finish_loading();
            sim.settle().unwrap();
            assert_eq!((take_loaded(sim), sim.server().has_loaded(bob)), (vec![ann], false));
        }
    });
}

#[test]
fn a_word_about_an_earlier_level_is_ignored() {
    let (mut sim, [ann]) = game_with(&schema(), ServerConfig::default(), Link::new(), 0);
    sim.client_mut(ann).finish_loading();
    sim.server_mut().change_level("cave");
    sim.settle().unwrap();
    assert_eq!((take_loaded(&mut sim), sim.server().has_loaded(ann)), (vec![], false));
}

#[test]
fn a_client_may_load_and_unload_before_it_is_admitted() {
    let mut sim = Sim::new(Server::new(&schema(), ServerConfig::default()), 0);
    let id = sim.server_mut().place(0, generated(0)).unwrap();
    let ann = sim.dial(Link::new().rtt(ms(100)), ClientConfig::default());
    let client = sim.client_mut(ann);
    client.place(0, generated(0)).unwrap();
    client.unload(id).unwrap();
    client.place(0, generated(1)).unwrap();
    client.finish_loading();
    assert_converges(&mut sim, ann, id);
    assert_eq!(take_loaded(&mut sim), [ann]);
}

/// The recordings of a client and of the server, with the chunk as the game ended.
fn record(seed: u64) -> ([Replay; 2], Id<Chunk>, Chunk) {
    let mut sim = Sim::new(Server::new(&schema(), ServerConfig::default()), seed);
    let (ann, tapes) =
        (sim.dial(terrible(), ClientConfig::default()), [(); 2].map(|()| Tape::default()));
    sim.client_mut(ann).record(tapes[0].clone()).unwrap();
    sim.server_mut().record(tapes[1].clone()).unwrap();
    let id = sim.server_mut().place(0, generated(0)).unwrap();
    sim.client_mut(ann).place(0, generated(0)).unwrap();
    for round in 0..40 {
        dig(&mut sim, id);
        edit(&mut sim, id).cells.extend([round; 3000]);
        rumble(&mut sim, id);
        sim.run(20);
        sim.client_mut(ann).unload(id).unwrap();
        sim.run(u32::from(round % 3) * 10);
        sim.server_mut().unload(id).unwrap();
        sim.run(u32::from(round % 2));
        sim.server_mut().place(0, generated(0)).unwrap();
        sim.client_mut(ann).place(0, generated(0)).unwrap();
        sim.run(20);
    }
    // The depth is as it was placed, so nothing says that it has gone back.
    edit(&mut sim, id).cells.extend([7; 3000]);
    assert_converges(&mut sim, ann, id);
    let last = copy(&sim, ann, id).clone();
    drop(sim);
    (tapes.map(|tape| Replay::from_bytes(tape.bytes()).unwrap()), id, last)
}

fn play(replay: &Replay) -> Playback {
    let prepare = |client: &mut Client| _ = client.place(0, generated(0)).unwrap();
    replay.play(&schema(), ClientConfig::default(), prepare).unwrap()
}

#[test]
fn recordings_of_streaming_play_seek_and_dump() {
    for seed in seeds(4) {
        let (replays, id, last) = record(seed);
        for replay in replays {
            assert_eq!(replay.try_entries().find_map(Result::err), None);
            assert!(replay.key_frames().next().is_some());
            let (mut played, mut sought, mut streamed) =
                (play(&replay), play(&replay), play(&replay));
            sought.seek(sought.length());
            // A spectator's game streams by its own camera.
            while !played.is_over() {
                played.update(ms(300));
                streamed.client_mut().unload(id).unwrap();
                streamed.update(Duration::ZERO);
                streamed.client_mut().place(0, generated(0)).unwrap();
                streamed.update(ms(300));
            }
            for playback in [played, sought, streamed] {
                assert_eq!(playback.client().disconnect_reason(), None);
                assert!(playback.client().get(id) == Some(&last));
            }
        }
    }
}
