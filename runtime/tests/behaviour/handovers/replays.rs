//! `from = owner` fields in a playback and after a seek.

use netrole::replay::Replay;

use super::*;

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
