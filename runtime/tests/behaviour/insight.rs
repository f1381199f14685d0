//! Profiles, logs, dropped calls and corrections.

use netrole::insight::{DropReason, Profile, Value};
use netrole::prelude::*;
use netrole::sim::{Link, Sim};

use crate::common::*;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(predict, quantize(step = 0.5))]
    x: f32,
    #[replicate]
    name: String,
}

#[methods]
impl Pawn {
    #[rpc(server, predicted)]
    fn walk(&mut self, _cx: &mut Cx<Self>, step: i8) {
        self.x += f32::from(step);
    }

    #[rpc(server, reliable, validate = is_short)]
    fn rename(&mut self, _cx: &mut Authority<Self>, name: String) {
        self.name = name;
    }

    fn is_short(&self, _cx: &Cx<Self>, name: &str) -> bool {
        name.len() < 10
    }

    #[rpc(multicast, unreliable)]
    fn noise(&mut self, _cx: &mut Cx<Self>, _samples: Vec<u8>) {}
}

fn owned() -> (Sim, ClientId, Id<Pawn>) {
    let (mut sim, [ann]) = game::<Pawn, 1>();
    let pawn = spawn_for(&mut sim, ann, Pawn::default());
    sim.settle().unwrap();
    (sim, ann, pawn)
}

fn play(sim: &mut Sim, ann: ClientId, pawn: Id<Pawn>) {
    for _ in 0..20 {
        sim.client_mut(ann).with(pawn, |pawn, cx| pawn.walk(cx, 1)).unwrap();
        sim.run(1);
    }
    sim.client_mut(ann).with(pawn, |pawn, cx| pawn.rename(cx, "A\u{1b}\nn".to_owned())).unwrap();
    sim.settle().unwrap();
}

#[test]
fn both_ends_count_the_same_bits_and_counting_changes_no_packet() {
    let [mut plain, mut counted] = [(); 2].map(|()| owned());
    let (sim, ann, pawn) = &mut counted;
    sim.server_mut().set_profiling(true);
    sim.client_mut(*ann).set_profiling(true);
    let bytes = cost(sim, *ann, |sim| play(sim, *ann, *pawn));
    play(&mut plain.0, plain.1, plain.2);
    assert_eq!(sim.traffic(*ann), plain.0.traffic(plain.1));
    assert_eq!(plain.0.server().profile(), None);

    let profile = sim.server().profile().unwrap();
    assert_eq!(sim.client(*ann).profile(), Some(profile));
    let pawn = &profile.types["Pawn"];
    assert_eq!(
        [pawn.fields["x"].count, pawn.rpcs["walk"].count, pawn.rpcs["rename"].count],
        [20, 20, 1]
    );
    assert!((32..48).contains(&pawn.fields["name"].bits), "{pawn:?}");
    assert!(
        pawn.fields.values().map(|cost| cost.bits).sum::<u64>() < pawn.updates.bits
            && pawn.updates.bits < bytes * 8
    );

    let json = serde_json::to_string(profile).unwrap();
    assert_eq!(&serde_json::from_str::<Profile>(&json).unwrap(), profile);
    let stats = serde_json::to_value(sim.server().stats(*ann).unwrap()).unwrap();
    assert_eq!(stats["link"]["bytes_sent"], sim.traffic(*ann).down_bytes);
}

#[test]
fn the_traffic_log_has_each_event_with_its_tick_and_text_stays_text() {
    let tape = Tape::default();
    let writer = tape.clone();
    let subscriber = tracing_subscriber::fmt()
        .with_max_level(tracing::Level::TRACE)
        .without_time()
        .with_writer(move || writer.clone())
        .finish();
    // With only one subscriber, tracing would let another test's thread decide that nobody listens.
    let _second = tracing::Dispatch::new(tracing::subscriber::NoSubscriber::new());
    tracing::subscriber::with_default(subscriber, || {
        let (mut sim, ann, pawn) = owned();
        play(&mut sim, ann, pawn);
        sim.server_mut().destroy(pawn).unwrap();
        sim.settle().unwrap();
    });
    let log = String::from_utf8(tape.bytes()).unwrap();
    let lines: Vec<_> = log.lines().filter(|line| line.contains("netrole::traffic")).collect();
    assert!(lines.iter().all(|line| line.contains(" tick=")) && !log.contains('\u{1b}'), "{log}");
    for way in ["sent", "received"] {
        for what in [
            "spawn Pawn#1",
            "update Pawn#1 x=20.0",
            "call Pawn#1.walk(1)",
            r#"call Pawn#1.rename("A\u{1b}\nn")"#,
            "close Pawn#1",
        ] {
            assert!(log.contains(&format!("{way} {what}")), "{way} {what}: {log}");
        }
    }
}

#[test]
fn a_dropped_call_says_why() {
    let drops = |name: &str, meanwhile: fn(&mut Server, Id<Pawn>)| {
        let (mut sim, ann, pawn) = owned();
        sim.client_mut(ann).with(pawn, |pawn, cx| pawn.rename(cx, name.to_owned())).unwrap();
        meanwhile(sim.server_mut(), pawn);
        sim.settle().unwrap();
        sim.server_mut()
            .drain_dropped_calls()
            .map(|call| (call.reason, call.rpc, call.client == Some(ann)))
            .collect::<Vec<_>>()
    };
    let rename = || Some("Pawn::rename".to_owned());
    assert_eq!(drops("Ann", |_, _| ()), []);
    assert_eq!(drops("far too long", |_, _| ()), [(DropReason::Rejected, rename(), true)]);
    assert_eq!(
        drops("Ann", |server, pawn| server.clear_owner(pawn).unwrap()),
        [(DropReason::NotOwner, rename(), true)]
    );
    assert_eq!(
        drops("Ann", |server, pawn| server.destroy(pawn).unwrap()),
        [(DropReason::NoSuchActor, None, true)]
    );

    let (mut sim, ann, pawn) = owned();
    sim.client_mut(ann).with(pawn, |pawn, cx| (pawn.walk(cx, 1), pawn.walk(cx, 1))).unwrap();
    let dropped = sim.client_mut(ann).drain_dropped_calls().next().unwrap();
    assert_eq!((dropped.reason, dropped.rpc.as_deref()), (DropReason::TooFast, Some("Pawn::walk")));
}

#[test]
fn unreliable_calls_without_bandwidth_are_named_and_the_list_is_bounded() {
    let schema = Schema::new("test").with::<Pawn>();
    let (mut sim, [ann]) =
        game_with(&schema, ServerConfig::default().bandwidth(1000), Link::new(), 0);
    let pawn = spawn_for(&mut sim, ann, Pawn::default());
    sim.settle().unwrap();
    sim.server_mut()
        .with(pawn, |pawn, cx| (0..1000).for_each(|_| pawn.noise(cx, vec![255; 50])))
        .unwrap();
    sim.settle().unwrap();
    let dropped: Vec<_> = sim.server_mut().drain_dropped_calls().collect();
    assert_eq!((dropped.len(), dropped[0].reason), (256, DropReason::NoBandwidth));
    assert!(dropped[0].to_string().starts_with("`Pawn::noise` on #1"), "{}", dropped[0]);
}

#[test]
fn a_correction_has_the_field_and_both_values() {
    let (mut sim, ann, pawn) = owned();
    play(&mut sim, ann, pawn);
    assert_eq!(sim.client_mut(ann).drain_corrections().count(), 0);
    sim.client_mut(ann).with(pawn, |pawn, cx| pawn.walk(cx, 1)).unwrap();
    sim.run(1);
    edit(&mut sim, pawn).x += 5.0;
    sim.settle().unwrap();
    let corrections = sim
        .client_mut(ann)
        .drain_corrections()
        .map(|found| (found.field, found.predicted, found.actual));
    assert_eq!(
        corrections.collect::<Vec<_>>(),
        [("Pawn.x".to_owned(), Value::Float(21.0), Value::Float(26.0))]
    );
}
