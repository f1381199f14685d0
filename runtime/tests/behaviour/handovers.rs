//! `from = owner` fields of any size, as an actor gains and loses its owner.

use netrole::prelude::*;
use netrole::replay::Replay;
use netrole::sim::{Link, Sim};

use crate::common::*;

/// Within a packet, over one, and over what the budget gives in half a second.
const LENGTHS: [usize; 3] = [10, 3000, 20_000];

#[derive(Actor, Default)]
struct Notebook {
    #[replicate]
    clock: u32,
    #[replicate(from = owner)]
    public: Vec<u8>,
    #[replicate(from = owner, if = "net.owner || self.is_open")]
    private: Vec<u8>,
    #[replicate(if = "self.is_open")]
    loot: u32,
    is_open: bool,
}

#[methods]
impl Notebook {
    fn write(&mut self, text: &[u8]) {
        (self.public, self.private) = (text.to_vec(), text.to_vec());
    }

    /// Which of `texts` each field has.
    fn versions(&self, texts: &[Vec<u8>]) -> [Option<usize>; 2] {
        [&self.public, &self.private].map(|field| texts.iter().position(|text| text == field))
    }

    #[rpc(multicast, reliable)]
    fn show(&mut self, cx: &mut Cx<Self>) {
        note(cx, format!("{} {}", self.public.len(), self.private.len()));
    }
}

#[derive(Actor, Default)]
struct Noise {
    #[replicate]
    bytes: Vec<u8>,
}

#[methods]
impl Noise {
    /// Holds up the reliable messages after it.
    #[rpc(multicast, reliable)]
    fn blare(&mut self, _cx: &mut Cx<Self>, _bytes: Vec<u8>) {}
}

#[derive(Actor, Default)]
struct Swimmer {
    #[replicate(location, from = owner)]
    at: [f32; 2],
}

fn schema() -> Schema {
    Schema::new("test").with::<Notebook>().with::<Noise>().with::<Swimmer>()
}

fn texts(count: usize, len: usize) -> Vec<Vec<u8>> {
    let mut rng = Rng::new(0);
    (0..count).map(|_| rng.bytes(len)).collect()
}

/// Runs `test` for each length and for several links, with a spawned and with a level actor. The
/// actor has the first of the texts, and has yet to be sent.
fn in_every_case(test: impl Fn(&mut Sim, ClientId, Id<Notebook>, &[Vec<u8>])) {
    for (len, is_placed) in LENGTHS.into_iter().flat_map(|len| [(len, false), (len, true)]) {
        println!("{len} bytes, placed: {is_placed}");
        for seed in seeds(4) {
            let link = if seed == 0 { Link::new().rtt(ms(200)) } else { terrible() };
            let config = ServerConfig::default().bandwidth(30_000);
            let (mut sim, [ann]) = game_with(&schema(), config, link, seed);
            let id = if is_placed {
                sim.client_mut(ann).place(0, Notebook::default()).unwrap();
                sim.server_mut().place(0, Notebook::default()).unwrap()
            } else {
                sim.server_mut().spawn(Notebook::default())
            };
            let texts = texts(40, len);
            edit(&mut sim, id).write(&texts[0]);
            test(&mut sim, ann, id, &texts);
        }
    }
}

#[test]
fn an_owner_has_the_first_values_when_it_learns_that_it_is_one() {
    in_every_case(|sim, ann, id, texts| {
        sim.server_mut().set_owner(id, ann).unwrap();
        sim.server_mut().with(id, |it, cx| it.show(cx)).unwrap();
        while sim.client(ann).owner_of(id).is_none() {
            edit(sim, id).clock += 1;
            sim.run(1);
            assert!(sim.elapsed() < ms(60_000));
        }
        assert_eq!(copy(sim, ann, id).versions(texts), [Some(0); 2]);
        sim.settle().unwrap();
        assert_eq!(edit(sim, id).versions(texts), [Some(0); 2]);
        assert_eq!(log(sim, ann), [format!("{0} {0}", texts[0].len())]);
    });
}

/// Holds up all that is sent reliably to every client for some seconds.
fn block_the_stream(sim: &mut Sim) {
    let noise = sim.server_mut().spawn(Noise::default());
    sim.server_mut().with(noise, |it, cx| it.blare(cx, Rng::new(1).bytes(60_000))).unwrap();
}

#[test]
fn a_new_owners_first_write_counts() {
    for has_owned_before in [false, true] {
        in_every_case(|sim, ann, id, texts| {
            edit(sim, id).is_open = true;
            if has_owned_before {
                sim.server_mut().set_owner(id, ann).unwrap();
                sim.settle().unwrap();
                sim.server_mut().clear_owner(id).unwrap();
            }
            sim.settle().unwrap();
            block_the_stream(sim);
            sim.server_mut().set_owner(id, ann).unwrap();
            ticks_until(sim, |sim| sim.client(ann).owner_of(id).is_some());
            sim.client_mut(ann).get_mut(id).unwrap().write(&texts[1]);
            sim.settle().unwrap();
            assert_eq!(edit(sim, id).versions(texts), [Some(1); 2]);
        });
    }
}

#[test]
fn a_new_owner_builds_on_small_values_that_were_hidden_or_written_at_the_handover() {
    for ticks_after_spawn in [1, 100] {
        on_terrible_links(&schema(), |sim, [ann]| {
            let id = sim.server_mut().spawn(Notebook::default());
            sim.run(ticks_after_spawn);
            block_the_stream(sim);
            edit(sim, id).write(b"a");
            sim.server_mut().set_owner(id, ann).unwrap();
            ticks_until(sim, |sim| sim.client(ann).owner_of(id).is_some());
            let notebook = sim.client_mut(ann).get_mut(id).unwrap();
            notebook.public.push(b'b');
            notebook.private.push(b'b');
            sim.settle().unwrap();
            assert_eq!(edit(sim, id).versions(&[b"ab".to_vec()]), [Some(0); 2]);
        });
    }
}

#[test]
fn a_large_value_that_a_new_owner_lacks_wins_over_its_write() {
    in_every_case(|sim, ann, id, texts| {
        sim.settle().unwrap();
        block_the_stream(sim);
        edit(sim, id).write(&texts[1]);
        sim.server_mut().set_owner(id, ann).unwrap();
        ticks_until(sim, |sim| sim.client(ann).owner_of(id).is_some());
        let had = copy(sim, ann, id).versions(texts);
        sim.client_mut(ann).get_mut(id).unwrap().write(&texts[2]);
        sim.settle().unwrap();
        let expected = had.map(|had| Some(if had == Some(1) { 2 } else { 1 }));
        assert_eq!(edit(sim, id).versions(texts), expected);
    });
}

#[test]
fn what_a_client_wrote_before_it_was_the_owner_goes_at_the_handover() {
    in_every_case(|sim, ann, id, texts| {
        sim.settle().unwrap();
        sim.client_mut(ann).get_mut(id).unwrap().write(&texts[1]);
        sim.server_mut().set_owner(id, ann).unwrap();
        sim.settle().unwrap();
        assert_eq!(copy(sim, ann, id).versions(texts), [Some(0); 2]);
        assert_eq!(edit(sim, id).versions(texts), [Some(0); 2]);
    });
}

#[test]
fn it_also_goes_from_a_level_actor_that_is_as_it_was_loaded() {
    for (len, was_sent) in LENGTHS.into_iter().flat_map(|len| [(len, false), (len, true)]) {
        let texts = texts(2, len);
        let load = || Notebook { public: texts[0].clone(), ..Notebook::default() };
        on_terrible_links(&schema(), |sim, [ann]| {
            sim.client_mut(ann).place(0, load()).unwrap();
            let id = sim.server_mut().place(0, load()).unwrap();
            sim.settle().unwrap();
            sim.client_mut(ann).get_mut(id).unwrap().write(&texts[1]);
            edit(sim, id).clock += u32::from(was_sent);
            sim.run(60);
            sim.server_mut().set_owner(id, ann).unwrap();
            sim.settle().unwrap();
            assert_eq!(copy(sim, ann, id).versions(&texts), [Some(0), None]);
        });
    }
}

#[test]
fn a_hidden_change_after_a_handover_changes_no_packet() {
    #[derive(Actor, Default)]
    struct Turret {
        #[replicate(from = owner)]
        aim: u32,
        #[replicate(interpolate)]
        heat: f32,
        #[replicate(if = "net.replay")]
        secret: u32,
    }

    for seed in seeds(20) {
        let [plain, changed] = [false, true].map(|is_changed| {
            let schema = Schema::new("test").with::<Turret>();
            let (mut sim, [ann]) = game_with(&schema, ServerConfig::default(), terrible(), seed);
            let (id, mut rng) = (sim.server_mut().spawn(Turret::default()), Rng::new(seed));
            for tick in 0..600 {
                match tick % 60 {
                    0 => sim.server_mut().clear_owner(id).unwrap(),
                    30 => sim.server_mut().set_owner(id, ann).unwrap(),
                    _ if rng.one_in(6) => edit(&mut sim, id).heat += 1.0,
                    _ if is_changed => edit(&mut sim, id).secret += 1,
                    _ => {}
                }
                sim.run(1);
            }
            sim.traffic(ann)
        });
        assert_eq!(plain, changed);
    }
}

#[test]
fn a_handover_does_not_repeat_a_large_value() {
    let (mut sim, [ann]) = game_with(&schema(), ServerConfig::default(), Link::new(), 0);
    let public = texts(1, 20_000).remove(0);
    let id = sim.server_mut().spawn(Notebook { public, ..Notebook::default() });
    sim.settle().unwrap();
    let before = sim.traffic(ann).down_bytes;
    sim.server_mut().set_owner(id, ann).unwrap();
    sim.settle().unwrap();
    assert!(sim.traffic(ann).down_bytes - before < 100);
}

#[test]
fn an_owner_that_places_an_actor_late_writes_on_top_of_what_the_server_loaded() {
    for (len, is_saved) in LENGTHS.into_iter().flat_map(|len| [(len, false), (len, true)]) {
        println!("{len} bytes, saved: {is_saved}");
        let texts = texts(2, len);
        let load = |text: &Vec<u8>| {
            let mut notebook = Notebook::default();
            notebook.write(text);
            notebook
        };
        let (file, loaded) = (&texts[0], &texts[usize::from(is_saved)]);
        for seed in seeds(12) {
            let link = if seed < 4 { Link::new().rtt(ms(100)) } else { terrible() };
            let (mut sim, [ann]) = game_with(&schema(), ServerConfig::default(), link, seed);
            let id = sim.server_mut().place(0, load(loaded)).unwrap();
            sim.server_mut().set_owner(id, ann).unwrap();
            sim.run(seed as u32 % 4 * 4);
            sim.client_mut(ann).place(0, load(file)).unwrap();
            ticks_until(&mut sim, |sim| sim.client(ann).owner_of(id).is_some());
            let notebook = sim.client_mut(ann).get_mut(id).unwrap();
            notebook.public.push(1);
            notebook.private.push(1);
            sim.settle().unwrap();
            assert_eq!(edit(&mut sim, id).versions(&[[loaded, &[1][..]].concat()]), [Some(0); 2]);
        }
    }
}

#[test]
fn a_former_owner_never_goes_back_to_a_value_that_was_corrected() {
    for is_in_flight_at_handover in [false, true] {
        in_every_case(|sim, ann, id, texts| {
            if is_in_flight_at_handover {
                sim.settle().unwrap();
                edit(sim, id).write(&texts[1]);
                sim.run(1);
            }
            sim.server_mut().set_owner(id, ann).unwrap();
            sim.settle().unwrap();
            edit(sim, id).write(&texts[2]);
            sim.settle().unwrap();
            sim.server_mut().clear_owner(id).unwrap();
            for _ in 0..150 {
                sim.run(1);
                assert_eq!(copy(sim, ann, id).versions(texts), [Some(2); 2]);
            }
        });
    }
}

#[test]
fn a_former_owner_keeps_its_accepted_write_over_a_value_that_was_held_up_at_the_handover() {
    in_every_case(|sim, ann, id, texts| {
        sim.settle().unwrap();
        sim.server_mut().spawn(Noise { bytes: Rng::new(1).bytes(60_000) });
        sim.run(5);
        edit(sim, id).write(&texts[1]);
        sim.run(10);
        sim.server_mut().set_owner(id, ann).unwrap();
        sim.settle().unwrap();
        sim.client_mut(ann).get_mut(id).unwrap().write(&texts[2]);
        sim.settle().unwrap();
        sim.server_mut().clear_owner(id).unwrap();
        for _ in 0..150 {
            sim.run(1);
            assert_eq!(copy(sim, ann, id).versions(texts), [Some(2); 2]);
        }
    });
}

#[test]
fn a_write_that_came_too_late_goes_when_the_former_owner_is_told_the_value() {
    for is_acknowledged in [false, true] {
        in_every_case(|sim, ann, id, texts| {
            sim.server_mut().set_owner(id, ann).unwrap();
            ticks_until(sim, |sim| sim.client(ann).owner_of(id).is_some());
            if is_acknowledged {
                sim.settle().unwrap();
            }
            sim.client_mut(ann).get_mut(id).unwrap().write(&texts[1]);
            sim.server_mut().clear_owner(id).unwrap();
            sim.settle().unwrap();
            assert_eq!(copy(sim, ann, id).versions(texts)[0], Some(0));
            if is_acknowledged {
                assert_eq!(copy(sim, ann, id).versions(texts)[1], Some(1));
            }
            edit(sim, id).is_open = true;
            sim.settle().unwrap();
            assert_eq!(copy(sim, ann, id).versions(texts), [Some(0); 2]);
        });
    }
}

#[test]
fn such_a_write_goes_from_a_level_actor_whose_field_is_as_it_was_loaded() {
    for leaves_range in [false, true] {
        on_terrible_links(&schema(), |sim, [ann]| {
            sim.client_mut(ann).place(0, Notebook::default()).unwrap();
            let id = sim.server_mut().place(0, Notebook::default()).unwrap();
            sim.server_mut().set_owner(id, ann).unwrap();
            sim.settle().unwrap();
            sim.client_mut(ann).get_mut(id).unwrap().write(b"late");
            sim.server_mut().clear_owner(id).unwrap();
            sim.settle().unwrap();
            for is_relevant in [!leaves_range, true] {
                sim.server_mut().override_relevancy(ann, id, Some(is_relevant)).unwrap();
                sim.run(300);
                assert_eq!(copy(sim, ann, id).private.is_empty(), leaves_range);
            }
            edit(sim, id).is_open = true;
            sim.settle().unwrap();
            assert_eq!(copy(sim, ann, id).versions(&[Vec::new()]), [Some(0); 2]);
        });
    }
}

#[test]
fn a_call_sees_a_field_that_the_next_packet_hides() {
    let (mut sim, [ann]) = game_with(&schema(), ServerConfig::default(), Link::new(), 0);
    let id = sim.server_mut().spawn(Notebook::default());
    sim.settle().unwrap();
    sim.set_paused(ann, true);
    edit(&mut sim, id).write(b"ace");
    edit(&mut sim, id).is_open = true;
    sim.server_mut().with(id, |it, cx| it.show(cx)).unwrap();
    sim.run(1);
    (edit(&mut sim, id).is_open, edit(&mut sim, id).clock) = (false, 1);
    sim.run(1);
    sim.set_paused(ann, false);
    sim.settle().unwrap();
    assert_eq!(log(&mut sim, ann), ["3 3"]);
}

#[test]
fn a_call_sees_its_values_although_the_actor_leaves_and_comes_back() {
    for (changes, gap) in [(2, 1), (2, 5), (3, 5), (4, 1), (5, 2)] {
        in_every_case(|sim, ann, id, texts| {
            let len = texts[0].len();
            let mut lengths = Vec::new();
            for is_relevant in [false, true].into_iter().cycle().take(changes) {
                if !is_relevant {
                    lengths.push(len + lengths.len());
                    edit(sim, id).public.resize(*lengths.last().unwrap(), 1);
                    sim.server_mut().with(id, |it, cx| it.show(cx)).unwrap();
                }
                sim.server_mut().override_relevancy(ann, id, Some(is_relevant)).unwrap();
                sim.run(gap);
            }
            sim.settle().unwrap();
            let seen = log(sim, ann);
            assert_eq!(seen.len(), lengths.len());
            for (seen, at_call) in seen.iter().zip(lengths) {
                let public: usize = seen.split(' ').next().unwrap().parse().unwrap();
                assert!(public >= at_call, "{public} for {at_call}");
            }
        });
    }
}

#[test]
fn values_only_go_forward_however_writes_and_handovers_fall() {
    for script in seeds(20) {
        in_every_case(|sim, ann, id, texts| {
            let (mut rng, mut version, mut seen) = (Rng::new(script), 0, [None; 2]);
            let mut run = |sim: &mut Sim, ticks: usize| {
                for _ in 0..ticks {
                    sim.run(1);
                    let now = sim.client(ann).get(id).map_or([None; 2], |it| it.versions(texts));
                    assert!(now[0] >= seen[0] && now[1] >= seen[1], "{now:?} after {seen:?}");
                    seen = now;
                }
            };
            for _ in 1..texts.len() {
                match rng.below(6) {
                    0 | 1 => sim.server_mut().set_owner(id, ann).unwrap(),
                    2 => sim.server_mut().clear_owner(id).unwrap(),
                    3 => edit(sim, id).is_open ^= true,
                    _ => {
                        version += 1;
                        edit(sim, id).write(&texts[version]);
                    }
                }
                sim.set_paused(ann, rng.one_in(4));
                run(sim, rng.pick([0, 1, 1, 3, 30]).unwrap());
            }
            sim.set_paused(ann, false);
            edit(sim, id).is_open = true;
            run(sim, 300);
            sim.settle().unwrap();
            assert_eq!(copy(sim, ann, id).versions(texts), [Some(version); 2]);
        });
    }
}

/// A game that a client records.
fn recorded(config: ServerConfig) -> (Sim, ClientId, Tape) {
    let mut sim = Sim::new(Server::new(&schema(), config), 0);
    let (ann, tape) = (sim.dial(Link::new(), ClientConfig::default()), Tape::default());
    sim.client_mut(ann).record(tape.clone()).unwrap();
    ticks_until(&mut sim, |sim| sim.client(ann).is_connected());
    (sim, ann, tape)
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
        let (noise, mut rng) = (sim.server_mut().spawn(Noise::default()), Rng::new(1));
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
        for _ in 0..1200 {
            edit(&mut sim, noise).bytes = rng.bytes(400);
            sim.run(1);
        }
        let replay = Replay::from_bytes(tape.bytes()).unwrap();
        let mut sought =
            replay.play(&schema(), ClientConfig::default(), |_: &mut Client| ()).unwrap();
        sought.seek(replay.key_frames().last().unwrap() + ms(5000));
        for (id, version) in ids {
            assert_eq!(sought.client().get(id).unwrap().versions(&texts), [Some(version); 2]);
        }
    }
}
