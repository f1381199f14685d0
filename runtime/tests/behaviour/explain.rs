//! The server says why a client has, or lacks, a value.

use netrole::insight::{Irrelevance, Reason};
use netrole::prelude::*;
use netrole::sim::{Link, Sim};
use netrole::{Error, Settings};

use crate::common::*;

#[derive(Actor, Default)]
struct Thing {
    #[replicate(location, quantize(step = 0.1))]
    position: [f32; 2],
    #[replicate]
    number: u32,
    #[replicate(if = "net.owner && self.number > 0")]
    secret: u8,
    #[replicate(from = owner)]
    cursor: u8,
    #[replicate(max_len = 5000)]
    blob: Vec<u8>,
}

fn schema() -> Schema {
    Schema::new("test").with::<Thing>()
}

#[track_caller]
fn why(sim: &Sim, id: Id<Thing>, field: &str, client: ClientId) -> Reason {
    sim.server().explain(id, field, client).unwrap().reason
}

fn settled(change: impl FnOnce(&mut Settings)) -> (Sim, ClientId, Id<Thing>) {
    let (mut sim, [ann]) = game::<Thing, 1>();
    let id = sim.server_mut().spawn(Thing { position: [30.0, 40.0], ..Thing::default() });
    sim.server_mut().configure(id, change).unwrap();
    sim.settle().unwrap();
    (sim, ann, id)
}

#[test]
fn a_change_is_about_to_be_sent_then_awaits_its_ack_and_then_is_up_to_date() {
    let (mut sim, ann, id) = settled(|_| ());
    sim.set_link(ann, Link::new().rtt(ms(200)));
    edit(&mut sim, id).number = 1;
    assert_eq!(why(&sim, id, "number", ann), Reason::AboutToBeSent);
    sim.run(2);
    assert_eq!(why(&sim, id, "number", ann), Reason::AwaitingAck);
    assert_eq!(why(&sim, id, "position", ann), Reason::UpToDate);
    sim.settle().unwrap();
    let sentence = sim.server().explain(id, "number", ann).unwrap().to_string();
    assert_eq!(sentence, format!("Thing.number of {} is up to date on {ann}", id.any()));
}

#[test]
fn a_false_condition_is_quoted() {
    let (mut sim, ann, id) = settled(|_| ());
    sim.server_mut().set_owner(id, ann).unwrap();
    sim.settle().unwrap();
    assert_eq!(
        why(&sim, id, "secret", ann),
        Reason::ConditionFalse("net.owner && self.number > 0")
    );
    assert_eq!(why(&sim, id, "cursor", ann), Reason::WrittenByOwner);
    (edit(&mut sim, id).number, edit(&mut sim, id).secret) = (1, 1);
    sim.settle().unwrap();
    assert_eq!(why(&sim, id, "secret", ann), Reason::UpToDate);
}

#[test]
fn each_rule_of_relevancy_is_named() {
    let rule = |sim: &Sim, id, client| match why(sim, id, "number", client) {
        Reason::NotRelevant(rule) => rule,
        other => panic!("{other:?}"),
    };
    type Case = (fn(&mut Settings), Irrelevance);
    let cases: [Case; 4] = [
        (|settings| settings.remote_role = Role::None, Irrelevance::NoRemoteRole),
        (|settings| settings.owner_only = true, Irrelevance::OwnerOnly),
        (|settings| settings.hidden = true, Irrelevance::Hidden),
        (|settings| settings.cull_distance = Some(10.0), Irrelevance::NoViewer),
    ];
    for (change, expected) in cases {
        let (sim, ann, id) = settled(change);
        assert_eq!(rule(&sim, id, ann), expected);
    }

    let (mut sim, ann, id) = settled(|settings| settings.cull_distance = Some(10.0));
    let [eye, rider, member] = [(); 3].map(|()| sim.server_mut().spawn(Thing::default()));
    sim.server_mut().set_viewer(ann, eye).unwrap();
    sim.server_mut().attach(rider, id).unwrap();
    sim.server_mut().add_to_group(member, 7_u8).unwrap();
    sim.settle().unwrap();
    let far = rule(&sim, id, ann);
    assert_eq!(far.to_string(), "it is 50.0 away and its cull distance is 10");
    assert_eq!(rule(&sim, rider, ann), Irrelevance::Base(id.any(), Box::new(far)));
    assert_eq!(rule(&sim, member, ann), Irrelevance::NotInGroup(vec![7]));

    sim.server_mut().set_sight_test(|_, _| false);
    edit(&mut sim, id).position = [1.0, 1.0];
    sim.settle().unwrap();
    assert_eq!(rule(&sim, id, ann), Irrelevance::OutOfSight);
    sim.server_mut().override_relevancy(ann, id, Some(false)).unwrap();
    assert_eq!(rule(&sim, id, ann), Irrelevance::Overridden);
}

#[test]
fn what_holds_a_change_back_is_named() {
    type Case = (fn(&mut Settings), Reason);
    let cases: [Case; 3] = [
        (|settings| settings.dormant = true, Reason::Dormant),
        (|settings| settings.update_rate = Some(0.5), Reason::HeldByUpdateRate(0.5)),
        (|settings| settings.temporary = true, Reason::Finished),
    ];
    for (change, expected) in cases {
        let (mut sim, ann, id) = settled(change);
        for _ in 0..2 {
            edit(&mut sim, id).number += 1;
            sim.run(3);
        }
        assert_eq!(why(&sim, id, "number", ann), expected);
    }

    let (mut sim, ann, id) = settled(|_| ());
    edit(&mut sim, id).blob = vec![0; 5001];
    sim.run(2);
    assert!(matches!(why(&sim, id, "blob", ann), Reason::Unsendable(why) if why.contains("5000")));
}

#[test]
fn a_starved_actor_says_for_how_long() {
    let config = ServerConfig::default().bandwidth(600);
    let (mut sim, [ann]) = game_with(&schema(), config, Link::new(), 0);
    let ids: Vec<_> = (0..400)
        .map(|number| sim.server_mut().spawn(Thing { number, ..Thing::default() }))
        .collect();
    sim.run(20);
    let waiting = *ids.iter().rfind(|id| !sim.client(ann).contains(**id)).unwrap();
    let Reason::ShortOfBandwidth(ticks) = why(&sim, waiting, "number", ann) else { panic!() };
    assert!((18..=21).contains(&ticks), "{ticks}");
    sim.run(1);
    assert_eq!(why(&sim, waiting, "number", ann), Reason::ShortOfBandwidth(ticks + 1));
    let used = sim.server().stats(ann).unwrap().link.budget_use;
    assert!(used > 0.4, "{used}");
}

#[test]
fn up_to_date_is_never_said_of_a_value_that_the_client_lacks() {
    on_terrible_links(&schema(), |sim, [ann]| {
        let (id, mut rng, mut count) =
            (spawn_for(sim, ann, Thing::default()), Rng::new(sim.elapsed().as_millis() as u64), 0);
        for _ in 0..400 {
            match rng.below(30) {
                0 | 1 => edit(sim, id).number = rng.below(3) as u32,
                2 => edit(sim, id).secret = rng.below(3) as u8,
                3 => edit(sim, id).blob = vec![rng.below(2) as u8 + 200; rng.below(2) * 3000],
                _ => {}
            }
            sim.run(1);
            let same: [fn(&Thing, &Thing) -> bool; 3] =
                [|a, b| a.number == b.number, |a, b| a.secret == b.secret, |a, b| a.blob == b.blob];
            for (field, is_same) in ["number", "secret", "blob"].into_iter().zip(same) {
                if why(sim, id, field, ann) == Reason::UpToDate {
                    assert!(is_same(copy(sim, ann, id), sim.server().get(id).unwrap()), "{field}");
                    count += 1;
                }
            }
        }
        assert!(count > 20, "{count}");
        sim.settle().unwrap();
        assert_eq!(
            ["number", "blob"].map(|field| why(sim, id, field, ann)),
            [Reason::UpToDate, Reason::UpToDate]
        );
    });
}

#[test]
fn a_misspelt_field_is_told_the_real_ones() {
    let (mut sim, ann, id) = settled(|_| ());
    let error = sim.server().explain(id, "nmber", ann).unwrap_err().to_string();
    assert!(error.contains("position, number, secret"), "{error}");
    sim.server_mut().destroy(id).unwrap();
    assert_eq!(sim.server().explain(id, "number", ann), Err(Error::NoSuchActor(id.any())));
}
