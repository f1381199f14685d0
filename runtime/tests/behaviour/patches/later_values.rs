//! Values of a later version that an older client holds, loads or spawns itself.

use std::collections::BTreeMap;

use super::*;
use crate::common::*;

#[derive(Wire, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Item {
    kind: u8,
    #[wire(since = 2)]
    grade: u8,
}

#[derive(Actor, Default)]
struct Herder {
    #[replicate(predict)]
    steps: u8,
    #[replicate(predict)]
    bag: BTreeMap<Item, u8>,
}

#[methods]
impl Herder {
    #[rpc(server, predicted)]
    fn step(&mut self, _: &mut Cx<Self>) {
        self.steps += 1;
    }

    #[rpc(server, predicted)]
    fn release_boar(&mut self, cx: &mut Cx<Self>) {
        cx.spawn(v3::Boar(1));
    }
}

#[derive(Actor, Default)]
struct Hoard {
    #[replicate]
    guard: v3::Tool,
    #[replicate]
    worth: BTreeMap<(v3::Tool, u16), u32>,
}

fn with_a_client_as_version_1() -> (Sim, ClientId) {
    let schema = v3::schema().with::<Herder>().with::<Hoard>();
    let mut sim = Sim::new(Server::new(&schema, ServerConfig::default()), 0);
    let old = sim.connect_as(&schema.version(1), Link::new().rtt(ms(100)), ClientConfig::default());
    (sim, old.unwrap())
}

#[test]
fn keys_that_differ_only_in_a_later_member_become_one_and_cause_no_corrections() {
    let (mut sim, old) = with_a_client_as_version_1();
    let bag = [(1, 1, 7), (1, 2, 5), (2, 1, 9)];
    let bag = bag.map(|(kind, grade, count)| (Item { kind, grade }, count)).into();
    let herder = spawn_for(&mut sim, old, Herder { steps: 0, bag });
    sim.run(60);
    for _ in 0..20 {
        sim.client_mut(old).with(herder, |it, cx| it.step(cx)).unwrap();
        sim.run(1);
    }
    sim.run(60);
    assert_eq!(sim.client(old).prediction_stats().corrections, 0);
    assert!(copy(&sim, old, herder).bag.values().eq(&[5, 9]));
    sim.settle().unwrap();
}

#[test]
fn a_client_that_plays_an_older_version_loads_a_level_as_that_would() {
    let (mut sim, old) = with_a_client_as_version_1();
    let (tools, last) = ([v3::Tool::Hand, v3::Tool::Saw, v3::Tool::Axe(0)], 2999);
    let entry = |place: u16| ((tools[usize::from(place) % 3], place), u32::from(place) * 7919);
    let hoard = || Hoard { guard: v3::Tool::Saw, worth: (0..=last).map(entry).collect() };
    let id = sim.server_mut().place(1, hoard()).unwrap();
    sim.client_mut(old).place(1, hoard()).unwrap();
    sim.run(60);
    edit(&mut sim, id).worth.insert(entry(last).0, 1);
    sim.run(60);
    let Hoard { guard, worth } = copy(&sim, old, id);
    assert_eq!((*guard, worth.len(), worth[&entry(last).0]), (v3::Tool::Axe(1), 2000, 1));
    sim.settle().unwrap();
}

#[test]
fn a_client_that_plays_an_older_version_keeps_no_later_type_that_its_move_spawns() {
    let (mut sim, old) = with_a_client_as_version_1();
    let herder = spawn_for(&mut sim, old, Herder::default());
    sim.settle().unwrap();
    sim.client_mut(old).with(herder, |it, cx| it.release_boar(cx)).unwrap();
    sim.settle().unwrap();
    assert_eq!(sim.server().iter::<v3::Boar>().count(), 1);
    assert_eq!(sim.client(old).iter::<v3::Boar>().count(), 0);
}
