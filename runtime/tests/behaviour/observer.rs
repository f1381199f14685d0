//! A server's recording has everything, and the game cannot tell that it is there.

use std::collections::BTreeMap;
use std::time::Duration;

use netrole::Error;
use netrole::insight::Action;
use netrole::prelude::*;
use netrole::replay::{Entry, Playback, Replay};
use netrole::sim::Sim;

use crate::common::*;

#[derive(Wire, Clone, Debug, Default, PartialEq)]
enum Json {
    #[default]
    Null,
    Object {
        fields: BTreeMap<u8, Json>,
    },
}

#[derive(Actor, Default)]
struct Thing {
    #[replicate]
    number: u32,
    #[replicate]
    blob: Vec<u8>,
    #[replicate]
    json: Json,
    counts: bool,
}

#[methods]
impl Thing {
    #[rpc(multicast, reliable)]
    fn shout(&mut self, cx: &mut Cx<Self>) {
        note(cx, "shout");
    }

    #[rpc(multicast, unreliable)]
    fn puff(&mut self, _cx: &mut Cx<Self>) {}

    #[on(tick)]
    fn count(&mut self, _cx: &mut Authority<Self>) {
        self.number += u32::from(self.counts);
    }
}

fn schema() -> Schema {
    Schema::new("test").with::<Thing>()
}

fn record(sim: &mut Sim) -> Tape {
    let tape = Tape::default();
    sim.server_mut().record(tape.clone()).unwrap();
    tape
}

fn recorded(config: ServerConfig) -> (Sim, Tape) {
    let mut sim = Sim::new(Server::new(&schema(), config), 1);
    let tape = record(&mut sim);
    (sim, tape)
}

fn played(tape: &Tape) -> Playback {
    let mut playback = Replay::from_bytes(tape.bytes())
        .unwrap()
        .play(&schema(), ClientConfig::default(), |_| ())
        .unwrap();
    playback.seek(Duration::MAX);
    playback
}

#[test]
fn however_it_ends_it_has_the_last_changes() {
    let endings: [fn(Sim); 4] = [
        drop,
        |mut sim| sim.server_mut().shut_down("over"),
        |mut sim| {
            sim.server_mut().before_tick(|server| server.shut_down("over"));
            sim.run(1);
            std::mem::forget(sim);
        },
        |mut sim| {
            sim.server_mut().stop_recording();
            sim.run(6);
            sim.server_mut().spawn(Thing::default());
            sim.run(12);
        },
    ];
    for (end, ticks) in endings.into_iter().flat_map(|end| [(end, 60), (end, 63)]) {
        let (mut sim, tape) = recorded(ServerConfig::default().tick_rate(60).send_rate(10));
        let id = sim.server_mut().spawn(Thing::default());
        sim.run(ticks);
        edit(&mut sim, id).number = 7;
        sim.server_mut().with(id, |thing, cx| thing.shout(cx)).unwrap();
        end(sim);
        let mut playback = played(&tape);
        let numbers: Vec<_> =
            playback.client().iter::<Thing>().map(|(_, thing)| thing.number).collect();
        assert_eq!((numbers, take_log(playback.client_mut())), (vec![7], vec!["shout".to_owned()]));
    }
}

#[test]
fn each_recording_gets_the_temporary_actors_and_causes_no_error() {
    let (mut sim, first) = recorded(ServerConfig::default());
    let id = sim.server_mut().spawn(Thing::default());
    sim.server_mut().configure(id, |settings| settings.temporary = true).unwrap();
    sim.run(10);
    sim.server_mut().with(id, |thing, cx| thing.shout(cx)).unwrap();
    let second = record(&mut sim);
    sim.run(10);
    assert_eq!([first, second].map(|tape| played(&tape).client().contains(id)), [true; 2]);
    assert_eq!(sim.server_mut().drain_errors().next(), None);
}

#[test]
fn profiles_traffic_and_settling_are_as_without_it() {
    let [without, with] = [false, true].map(|is_recorded| {
        let (mut sim, [ann]) = game::<Thing, 1>();
        is_recorded.then(|| record(&mut sim));
        sim.server_mut().set_profiling(true);
        let id = sim.server_mut().spawn(Thing { counts: true, ..Thing::default() });
        sim.run(60);
        sim.server_mut()
            .configure(id, |settings| {
                (settings.owner_only, settings.update_rate) = (true, Some(2.0))
            })
            .unwrap();
        sim.settle().unwrap();
        (sim.server().profile().cloned(), sim.traffic(ann))
    });
    assert_eq!(without, with);
}

#[test]
fn it_gets_every_optional_actor_without_asking_the_game() {
    let (mut sim, tape) = recorded(ServerConfig::default());
    sim.server_mut().set_priority_function(|_, candidate| panic!("{}", candidate.client));
    for _ in 0..3000 {
        let id = sim.server_mut().spawn(Thing { blob: vec![255; 800], ..Thing::default() });
        sim.server_mut().configure(id, |settings| settings.optional = true).unwrap();
    }
    sim.run(20);
    assert_eq!(played(&tape).client().iter::<Thing>().count(), 3000);
}

#[test]
fn an_id_that_a_client_makes_up_cannot_name_it() {
    let (mut sim, _) = recorded(ServerConfig::default());
    let (id, made_up) = (
        sim.server_mut().spawn(Thing::default()),
        serde_json::from_value(u64::MAX.into()).unwrap(),
    );
    let server = sim.server_mut();
    for outcome in
        [server.kick(made_up, ""), server.set_owner(id, made_up), server.join_group(made_up, 1_u8)]
    {
        assert_eq!(outcome, Err(Error::NoSuchClient(made_up)));
    }
}

#[test]
fn the_deepest_value_plays() {
    for depth in [39, 40, 41, 60] {
        let (mut sim, tape) = recorded(ServerConfig::default());
        let json =
            (0..depth).fold(Json::Null, |json, _| Json::Object { fields: [(0, json)].into() });
        let id = sim.server_mut().spawn(Thing { json: json.clone(), ..Thing::default() });
        sim.run(10);
        assert_eq!(played(&tape).client().get(id).unwrap().json, json);
    }
}

#[test]
fn a_call_on_an_unchanged_level_actor_is_an_event() {
    let (mut sim, tape) = recorded(ServerConfig::default());
    let id = sim.server_mut().place(1, Thing::default()).unwrap();
    sim.run(10);
    sim.server_mut().with(id, |thing, cx| thing.puff(cx)).unwrap();
    sim.run(10);
    let mut entries = Replay::from_bytes(tape.bytes()).unwrap().entries();
    assert!(entries.any(|(_, entry)| matches!(entry, Entry::Event(event) if matches!(event.action, Action::Call(..)))));
}
