//! Values that updates no longer carry, in a playback and after a seek.

use netrole::replay::Replay;

use super::*;

fn place(client: &mut Client) {
    client.place(0, Notebook::default()).unwrap();
}

/// Checks that the recorded client's copy comes out of a playback from each key frame.
fn assert_seeks_end_alike(sim: &Sim, ann: ClientId, tape: &Tape, id: Id<Notebook>) {
    let replay = Replay::from_bytes(tape.bytes()).unwrap();
    assert!(replay.key_frames().count() > 0);
    for time in replay.key_frames() {
        let mut playback = replay.play(&schema(), ClientConfig::default(), place).unwrap();
        playback.seek(time + ms(5100));
        while !playback.is_over() {
            playback.update(ms(33));
        }
        assert!(playback.client().get(id) == Some(copy(sim, ann, id)), "from {time:?}");
    }
}

#[test]
fn a_seek_finds_what_only_an_earlier_stay_of_a_level_actor_had() {
    let (mut sim, ann, tape) = recorded(ServerConfig::default().bandwidth(10_000));
    place(sim.client_mut(ann));
    let id = sim.server_mut().place(0, Notebook::default()).unwrap();
    sim.settle().unwrap();
    (0..6).for_each(|_| block_the_stream(&mut sim));
    let notebook = edit(&mut sim, id);
    (notebook.is_open, notebook.loot, notebook.clock) = (true, 7, 1);
    sim.server_mut().with(id, |it, cx| it.show(cx)).unwrap();
    sim.server_mut().override_relevancy(ann, id, Some(false)).unwrap();
    sim.run(5);
    edit(&mut sim, id).is_open = false;
    sim.server_mut().override_relevancy(ann, id, Some(true)).unwrap();
    sim.run(1500);
    sim.client_mut(ann).stop_recording();
    assert_eq!(copy(&sim, ann, id).loot, 7);
    assert!(Replay::from_bytes(tape.bytes()).unwrap().key_frames().count() > 1);
    assert_seeks_end_alike(&sim, ann, &tape, id);
}

#[test]
fn a_playback_and_a_seek_have_a_level_actors_hidden_values_whenever_the_level_loads() {
    let load = || Notebook { gold: 50, ..Notebook::default() };
    let place = move |client: &mut Client| _ = client.place(0, load()).unwrap();
    let values = |it: &Notebook| (it.clock, it.loot, it.gold);
    // Whether it is relevant before and after the fields are hidden.
    let stays = [[true, true], [false, true], [false, false]];
    for (was_open, is_relevant) in stays.into_iter().flat_map(|it| [(false, it), (true, it)]) {
        let (mut sim, ann, tape) = recorded(ServerConfig::default());
        place(sim.client_mut(ann));
        let id = sim.server_mut().place(0, load()).unwrap();
        sim.run(30);
        let notebook = edit(&mut sim, id);
        (notebook.is_open, notebook.loot, notebook.clock) = (was_open, 7, 1);
        sim.run(2);
        if !is_relevant[0] {
            sim.server_mut().override_relevancy(ann, id, Some(false)).unwrap();
            sim.run(200);
        }
        edit(&mut sim, id).is_open = false;
        sim.server_mut().override_relevancy(ann, id, Some(is_relevant[1])).unwrap();
        make_noise(&mut sim, 900);
        let expected = if was_open { (1, 7, 0) } else { (1, 0, 50) };
        assert_eq!(values(copy(&sim, ann, id)), expected);

        let replay = Replay::from_bytes(tape.bytes()).unwrap();
        let goal = replay.key_frames().next().unwrap() + ms(5100);
        // State waits for `place` only while the actor is relevant.
        for (seeks, is_late) in [(false, false), (true, false), (true, is_relevant[1])] {
            let start = move |client: &mut Client| _ = (!is_late).then(|| place(client));
            let mut playback = replay.play(&schema(), ClientConfig::default(), start).unwrap();
            if seeks {
                playback.seek(goal)
            } else {
                (0..20).for_each(|_| playback.update(ms(700)))
            }
            if is_late {
                place(playback.client_mut());
            }
            playback.update(ms(100));
            let case = (was_open, is_relevant, seeks, is_late);
            assert_eq!(values(playback.client().get(id).unwrap()), expected, "{case:?}");
        }
    }
}

#[test]
fn a_seek_ignores_a_packet_that_was_overtaken_as_the_recorded_client_did() {
    let (mut sim, ann, tape) = recorded(ServerConfig::default());
    sim.set_link(ann, Link::new().rtt(ms(100)).reorder(0.3, ms(50)));
    let ids = [(); 60].map(|()| sim.server_mut().spawn(Notebook::default()));
    sim.settle().unwrap();
    for id in ids {
        for is_open in [true, false] {
            let notebook = edit(&mut sim, id);
            (notebook.is_open, notebook.loot, notebook.clock) = (is_open, 7, is_open.into());
            sim.run(1);
        }
    }
    make_noise(&mut sim, 900);
    let loot = |client: &Client| ids.map(|id| client.get(id).unwrap().loot);
    assert!([0, 7].iter().all(|value| loot(sim.client(ann)).contains(value)));
    let replay = Replay::from_bytes(tape.bytes()).unwrap();
    let mut sought = replay.play(&schema(), ClientConfig::default(), |_: &mut Client| ()).unwrap();
    sought.seek(replay.key_frames().next().unwrap() + ms(5100));
    assert_eq!(loot(sought.client()), loot(sim.client(ann)));
}

#[test]
fn a_seek_finds_the_values_of_an_earlier_stay_that_never_began() {
    for (len, has_free_handle) in [(20_000, false), (20_000, true), (100_000, false)] {
        let (mut sim, ann, tape) = recorded(ServerConfig::default().bandwidth(10_000));
        place(sim.client_mut(ann));
        let other = sim.server_mut().spawn(Noise::default());
        sim.run(10);
        let id = sim.server_mut().place(0, Notebook::default()).unwrap();
        sim.settle().unwrap();
        if has_free_handle {
            sim.server_mut().destroy(other).unwrap();
            sim.run(60);
        }
        // The stay waits for the owner's large field.
        sim.server_mut().set_owner(id, ann).unwrap();
        let notebook = edit(&mut sim, id);
        (notebook.is_open, notebook.loot, notebook.private) = (true, 7, texts(1, len).remove(0));
        sim.run(5);
        let notebook = edit(&mut sim, id);
        (notebook.is_open, notebook.clock) = (false, 2);
        sim.run(5);
        (0..3).for_each(|_| block_the_stream(&mut sim));
        sim.server_mut().with(id, |it, cx| it.show(cx)).unwrap();
        sim.server_mut().override_relevancy(ann, id, Some(false)).unwrap();
        sim.run(5);
        sim.server_mut().clear_owner(id).unwrap();
        sim.server_mut().override_relevancy(ann, id, Some(true)).unwrap();
        sim.run(1500);
        assert_eq!(copy(&sim, ann, id).loot, 7);
        assert_seeks_end_alike(&sim, ann, &tape, id);
    }
}

#[test]
fn a_seek_finds_a_value_that_outgrew_a_packet_before_the_client_placed_its_actor() {
    let (mut sim, ann, tape) = recorded(ServerConfig::default());
    let id = sim.server_mut().place(0, Notebook::default()).unwrap();
    let notebook = edit(&mut sim, id);
    (notebook.is_open, notebook.map) = (true, vec![7; 3]);
    sim.run(30);
    edit(&mut sim, id).map = texts(1, 3000).remove(0);
    make_noise(&mut sim, 360);
    edit(&mut sim, id).is_open = false;
    sim.run(10);
    place(sim.client_mut(ann));
    make_noise(&mut sim, 200);
    assert_eq!(copy(&sim, ann, id).map, [7; 3]);
    assert_seeks_end_alike(&sim, ann, &tape, id);
}

#[test]
fn a_loaded_value_is_reset_although_a_stalled_client_never_showed_the_servers() {
    for len in LENGTHS {
        let config = ServerConfig::default().bandwidth(1_000_000);
        let (mut sim, [ann]) = game_with(&schema(), config, Link::new(), 0);
        let load = || Notebook { hand: vec![1, 2, 3], ..Notebook::default() };
        sim.client_mut(ann).place(0, load()).unwrap();
        let id = sim.server_mut().place(0, load()).unwrap();
        sim.run(30);
        sim.set_paused(ann, true);
        let notebook = edit(&mut sim, id);
        (notebook.is_open, notebook.hand) = (true, texts(1, len).remove(0));
        sim.run(8);
        edit(&mut sim, id).is_open = false;
        sim.run(2);
        sim.set_paused(ann, false);
        sim.settle().unwrap();
        assert!(copy(&sim, ann, id).hand.is_empty(), "{len} bytes");
    }
}
