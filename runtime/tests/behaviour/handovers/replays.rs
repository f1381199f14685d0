//! The same fields in a playback and after a seek.

use netrole::replay::Replay;

use super::*;

/// A game that a client records.
fn recorded(config: ServerConfig) -> (Sim, ClientId, Tape) {
    let mut sim = Sim::new(Server::new(&schema(), config), 0);
    let (ann, tape) = (sim.dial(Link::new(), ClientConfig::default()), Tape::default());
    sim.client_mut(ann).record(tape.clone()).unwrap();
    ticks_until(&mut sim, |sim| sim.client(ann).is_connected());
    (sim, ann, tape)
}

/// Sends enough for a recording to get key frames.
fn make_noise(sim: &mut Sim, ticks: u32) {
    let (noise, mut rng) = (sim.server_mut().spawn(Noise::default()), Rng::new(1));
    for _ in 0..ticks {
        edit(sim, noise).bytes = rng.bytes(400);
        sim.run(1);
    }
}

#[test]
fn a_playback_has_what_was_written_between_two_ownerships_within_one_frame() {
    // With some of these, the loss and the gain fall into one step of a playback.
    for start in 45..51 {
        let (mut sim, ann, tape) = recorded(ServerConfig::default());
        let (id, texts) = (spawn_for(&mut sim, ann, Notebook::default()), texts(1, 10));
        let swimmer = spawn_for(&mut sim, ann, Swimmer { at: [101.0, 0.0] });
        let raft = sim.server_mut().spawn(Swimmer { at: [100.0, 0.0] });
        sim.run(start);
        sim.server_mut().clear_owner(id).unwrap();
        edit(&mut sim, id).write(&texts[0]);
        sim.server_mut().clear_owner(swimmer).unwrap();
        sim.server_mut().attach(swimmer, raft).unwrap();
        edit(&mut sim, swimmer).at = [2.0, 0.0];
        sim.run(1);
        sim.server_mut().set_owner(id, ann).unwrap();
        sim.server_mut().set_owner(swimmer, ann).unwrap();
        sim.run(120);
        sim.client_mut(ann).stop_recording();
        let replay = Replay::from_bytes(tape.bytes()).unwrap();
        for frame in [20, 300, 500, 700].map(ms) {
            let mut playback =
                replay.play(&schema(), ClientConfig::default(), |_: &mut Client| ()).unwrap();
            (0..4000 / frame.as_millis()).for_each(|_| playback.update(frame));
            assert_eq!(playback.client().get(id).unwrap().versions(&texts), [Some(0); 2]);
            assert_eq!(playback.client().get(swimmer).unwrap().at, [2.0, 0.0]);
        }
    }
}

#[test]
fn a_seek_finds_what_only_an_earlier_stay_of_a_level_actor_had() {
    let (mut sim, ann, tape) = recorded(ServerConfig::default().bandwidth(10_000));
    let place = |client: &mut Client| _ = client.place(0, Notebook::default()).unwrap();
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
    let replay = Replay::from_bytes(tape.bytes()).unwrap();
    assert!(replay.key_frames().count() > 1);
    for time in replay.key_frames() {
        let mut playback = replay.play(&schema(), ClientConfig::default(), place).unwrap();
        playback.seek(time + ms(5100));
        while !playback.is_over() {
            playback.update(ms(33));
        }
        assert_eq!(playback.client().get(id).unwrap().loot, 7, "from {time:?}");
    }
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
fn a_correction_that_a_key_frame_overtakes_loses_to_a_later_hidden_value() {
    let (mut sim, ann, tape) = recorded(ServerConfig::default().bandwidth(60_000));
    let (noise, mut rng) = (sim.server_mut().spawn(Noise::default()), Rng::new(1));
    let (id, texts) = (sim.server_mut().spawn(Notebook::default()), texts(2, 10));
    for tick in 0..900 {
        edit(&mut sim, noise).bytes = rng.bytes(100);
        edit(&mut sim, id).clock += 1;
        sim.set_paused(ann, (542..548).contains(&tick));
        match tick {
            0 => edit(&mut sim, id).is_open = true,
            1 => edit(&mut sim, id).write(&texts[0]),
            // It takes until after the key frame at 20 s.
            540 => sim.server_mut().with(noise, |it, cx| it.blare(cx, rng.bytes(300_000))).unwrap(),
            542 => sim.server_mut().set_owner(id, ann).unwrap(),
            543 => {
                sim.server_mut().clear_owner(id).unwrap();
                edit(&mut sim, id).write(&texts[1]);
            }
            560 => edit(&mut sim, id).is_open = false,
            _ => {}
        }
        sim.run(1);
    }
    let replay = Replay::from_bytes(tape.bytes()).unwrap();
    assert!(replay.key_frames().any(|time| (ms(19_000)..ms(22_000)).contains(&time)));
    let mut sought = replay.play(&schema(), ClientConfig::default(), |_: &mut Client| ()).unwrap();
    sought.seek(ms(29_000));
    assert_eq!(sought.client().get(id).unwrap().versions(&texts), [Some(1); 2]);
}

#[test]
fn a_seek_finds_the_values_to_which_a_former_owner_was_corrected() {
    for len in [10, 3000] {
        let (mut sim, ann, tape) = recorded(ServerConfig::default());
        // A key frame leaves out hidden values that are the default.
        let texts = [texts(2, len), vec![Vec::new()]].concat();
        let ids = [1, 2].map(|version| {
            let id = spawn_for(&mut sim, ann, Notebook::default());
            for text in [&texts[0], &texts[version]] {
                edit(&mut sim, id).write(text);
                sim.run(30);
            }
            sim.server_mut().clear_owner(id).unwrap();
            (id, version)
        });
        make_noise(&mut sim, 1200);
        let replay = Replay::from_bytes(tape.bytes()).unwrap();
        let mut sought =
            replay.play(&schema(), ClientConfig::default(), |_: &mut Client| ()).unwrap();
        sought.seek(replay.key_frames().last().unwrap() + ms(5000));
        for (id, version) in ids {
            assert_eq!(sought.client().get(id).unwrap().versions(&texts), [Some(version); 2]);
        }
    }
}
