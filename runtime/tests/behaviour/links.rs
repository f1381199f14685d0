//! The simulator's links, and connections that fail.

use netrole::prelude::*;
use netrole::sim::{Link, Sim};
use netrole::{Bytes, Cause, ConnectionEvent};

use crate::common::*;

#[derive(Actor, Default)]
struct Beacon {
    pulses: Vec<u32>,
}

#[methods]
impl Beacon {
    #[rpc(multicast, unreliable)]
    fn pulse(&mut self, _cx: &mut Cx<Self>, number: u32, _padding: Bytes) {
        self.pulses.push(number);
    }

    #[rpc(multicast, reliable)]
    fn dump(&mut self, _cx: &mut Cx<Self>, _data: Bytes) {}
}

fn beacon() -> (Sim, ClientId, Id<Beacon>) {
    let (mut sim, [ann]) = game::<Beacon, 1>();
    let beacon = sim.server_mut().spawn(Beacon::default());
    sim.settle().unwrap();
    (sim, ann, beacon)
}

/// Which of a thousand pulses, one a tick, have arrived by the last.
fn pulses(link: Link, padding: usize) -> (Vec<u32>, netrole::LinkStats) {
    let (mut sim, ann, beacon) = beacon();
    sim.set_link(ann, link);
    for number in 0..1000 {
        sim.server_mut()
            .with(beacon, |beacon, cx| beacon.pulse(cx, number, vec![0; padding].into()))
            .unwrap();
        sim.run(1);
    }
    (copy(&sim, ann, beacon).pulses.clone(), sim.client(ann).stats())
}

#[test]
fn each_setting_of_a_link_does_what_it_says() {
    assert_eq!(pulses(Link::new(), 0).0, Vec::from_iter(0..1000));
    assert_eq!(pulses(Link::new().rtt(ms(390)), 0).0, Vec::from_iter(0..994));
    assert!((650..750).contains(&pulses(Link::new().loss(0.3), 0).0.len()));
    assert!((450..550).contains(&pulses(Link::new().duplicate(0.5), 0).1.packets_ignored));
    assert!(!pulses(Link::new().jitter(ms(150)), 0).0.is_sorted());
    assert!(!pulses(Link::new().reorder(0.2, ms(100)), 0).0.is_sorted());
    assert!((300..340).contains(&pulses(Link::new().bandwidth(10_000), 1000).0.len()));
    let bursty = pulses(Link::new().burst_loss(0.01, ms(500)), 0).0;
    assert!(
        bursty.len() < 950
            && bursty.windows(2).all(|pair| pair[1] - pair[0] == 1 || pair[1] - pair[0] > 14)
    );
    assert!(
        (490..=510).contains(&pulses(Link::new().trace(ms(1000), [Some(ms(0)), None]), 0).0.len())
    );
}

fn last_event(sim: &mut Sim) -> Cause {
    match sim.server_mut().drain_connection_events().last() {
        Some(ConnectionEvent::Left(_, reason)) => reason.cause(),
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_link_that_dies_in_either_direction_ends_with_a_reason_at_both_ends() {
    for (down, up) in [(cut(), cut()), (cut(), Link::new()), (Link::new(), cut())] {
        let (mut sim, ann, beacon) = beacon();
        sim.set_links(ann, down, up);
        sim.server_mut().with(beacon, |beacon, cx| beacon.dump(cx, Bytes::new())).unwrap();
        sim.settle().unwrap();
        assert_eq!(
            (last_event(&mut sim), sim.client(ann).disconnect_reason().unwrap().cause()),
            (Cause::TimedOut, Cause::TimedOut)
        );
        assert!(sim.client(ann).contains(beacon), "the world stays as it was");
    }
}

#[test]
fn more_reliable_data_than_a_connection_may_hold_ends_it_with_a_reason() {
    let (mut sim, ann, beacon) = beacon();
    for _ in 0..40 {
        sim.server_mut()
            .with(beacon, |beacon, cx| beacon.dump(cx, vec![0; 1 << 20].into()))
            .unwrap();
    }
    sim.settle().unwrap();
    assert_eq!(
        (last_event(&mut sim), sim.client(ann).disconnect_reason().unwrap().cause()),
        (Cause::Overloaded, Cause::Overloaded)
    );
}

#[test]
fn a_frozen_client_holds_up_nobody_and_is_told_why_it_was_dropped() {
    for (seconds, expected) in [(5, None), (60, Some(Cause::TimedOut))] {
        let (mut sim, ann, beacon) = beacon();
        sim.set_paused(ann, true);
        let bob = sim.connect(Link::new()).unwrap();
        sim.run(30 * seconds);
        assert!(sim.client(bob).contains(beacon));
        sim.set_paused(ann, false);
        sim.settle().unwrap();
        assert_eq!(sim.client(ann).disconnect_reason().map(|reason| reason.cause()), expected);
    }
}
