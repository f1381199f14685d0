//! `from = owner` fields as an actor gains and loses its owner.

use super::*;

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
fn a_local_write_to_an_unchanged_level_actor_goes_at_the_handover() {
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
        aim: Vec<u8>,
        #[replicate(interpolate)]
        heat: f32,
        #[replicate(if = "net.replay")]
        secret: u32,
    }

    for (seed, len) in seeds(20).flat_map(|seed| [(seed, 4), (seed, 3000)]) {
        let [plain, changed] = [false, true].map(|is_changed| {
            let schema = Schema::new("test").with::<Turret>();
            let (mut sim, [ann]) = game_with(&schema, ServerConfig::default(), terrible(), seed);
            let (id, mut rng) = (sim.server_mut().spawn(Turret::default()), Rng::new(seed));
            for tick in 0..600 {
                match tick % 60 {
                    0 => sim.server_mut().clear_owner(id).unwrap(),
                    30 => sim.server_mut().set_owner(id, ann).unwrap(),
                    _ if rng.one_in(12) => edit(&mut sim, id).aim = rng.bytes(len),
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
fn a_large_value_that_is_written_during_a_handover_is_sent_once() {
    for wait in 0..6 {
        let link = Link::new().rtt(ms(100));
        let (mut sim, [ann]) = game_with(&schema(), ServerConfig::default(), link, 0);
        let (id, texts) = (sim.server_mut().spawn(Notebook::default()), texts(1, 20_000));
        sim.settle().unwrap();
        let bytes = cost(&mut sim, ann, |sim| {
            sim.server_mut().set_owner(id, ann).unwrap();
            sim.run(wait);
            edit(sim, id).public = texts[0].clone();
        });
        assert!(bytes < 21_000, "{bytes} bytes, after {wait} ticks");
        assert_eq!(copy(&sim, ann, id).versions(&texts), [Some(0), None]);
    }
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
