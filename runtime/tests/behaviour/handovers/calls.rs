//! What a reliable call sees of fields that its client is about to lose.

use super::*;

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
