//! `with = Own` sends another crate's type as a `Wire` type of the game's own.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, LinkedList, VecDeque};
use std::net::Ipv4Addr;
use std::num::Wrapping;
use std::ops::Range;

use netrole::Interpolate;
use netrole::prelude::*;
use netrole::sim::Link;

use crate::common::*;

#[derive(Wire, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Address([u8; 4]);

impl From<&Ipv4Addr> for Address {
    fn from(address: &Ipv4Addr) -> Self {
        Self(address.octets())
    }
}

impl From<Address> for Ipv4Addr {
    fn from(address: Address) -> Self {
        address.0.into()
    }
}

#[derive(Wire, Clone, Debug)]
struct Ends(#[wire(quantize(step = 0.25))] [f32; 2]);

impl From<&Range<f32>> for Ends {
    fn from(range: &Range<f32>) -> Self {
        Self([range.start, range.end])
    }
}

impl From<Ends> for Range<f32> {
    fn from(Ends([start, end]): Ends) -> Self {
        start..end
    }
}

impl Interpolate for Ends {
    fn interpolate(&self, to: &Self, t: f32) -> Self {
        Self(self.0.interpolate(&to.0, t))
    }
}

#[derive(Wire)]
struct Inner<T>(T);

impl<T: Copy> From<&Reverse<T>> for Inner<T> {
    fn from(value: &Reverse<T>) -> Self {
        Self(value.0)
    }
}

impl<T> From<Inner<T>> for Reverse<T> {
    fn from(value: Inner<T>) -> Self {
        Self(value.0)
    }
}

/// Stands for a whole collection, and not for its elements.
#[derive(Wire)]
struct Count(u8);

impl From<&Vec<Wrapping<u8>>> for Count {
    fn from(list: &Vec<Wrapping<u8>>) -> Self {
        Self(list.len() as u8)
    }
}

impl From<Count> for Vec<Wrapping<u8>> {
    fn from(count: Count) -> Self {
        (0..count.0).map(Wrapping).collect()
    }
}

#[derive(Wire)]
struct Chain(Vec<u32>);

impl From<&LinkedList<u32>> for Chain {
    fn from(list: &LinkedList<u32>) -> Self {
        Self(list.iter().copied().collect())
    }
}

impl From<Chain> for LinkedList<u32> {
    fn from(chain: Chain) -> Self {
        chain.0.into_iter().collect()
    }
}

#[derive(Wire, Clone, Debug, Default, PartialEq)]
enum Hop<T: Copy> {
    #[default]
    Nowhere,
    Direct(#[wire(with = Address)] Option<Ipv4Addr>),
    Ranked {
        #[wire(with = Inner::<T>)]
        rank: Reverse<T>,
        #[wire(with = Address)]
        address: Ipv4Addr,
    },
}

#[derive(Wire, Clone, Debug, Default, PartialEq)]
struct Peer(#[wire(with = Address)] Option<Ipv4Addr>, Option<Box<Self>>);

type Addresses = Vec<Ipv4Addr>;

#[derive(Actor, Clone, Debug, Default, PartialEq)]
struct Router {
    #[replicate(with = Address, max_len = 4)]
    list: Addresses,
    #[replicate(with = Address)]
    queue: VecDeque<Option<Box<Ipv4Addr>>>,
    #[replicate(with = Address)]
    pair: Option<[Ipv4Addr; 2]>,
    #[replicate(with = Address)]
    by_name: HashMap<String, BTreeSet<Ipv4Addr>>,
    #[replicate(with = Address)]
    by_port: BTreeMap<u16, HashSet<Ipv4Addr>>,
    #[replicate(with = Count)]
    whole: Vec<Wrapping<u8>>,
    #[replicate(with = Chain)]
    chain: LinkedList<u32>,
    #[replicate(with = Inner::<Id<Self>>)]
    next: Option<Reverse<Id<Self>>>,
    #[replicate]
    members: (Vec<Hop<u8>>, Peer),
}

#[derive(Actor, Default)]
struct Beam {
    #[replicate(with = Ends, predict, interpolate)]
    reach: Range<f32>,
    #[replicate(with = Ends, if = "net.owner && self.is_lit", reset, notify = on_heat)]
    heat: Range<f32>,
    #[replicate(with = Ends, from = owner, validate = is_forward)]
    aim: Range<f32>,
    #[replicate(with = Inner::<f32>, from = owner)]
    zoom: Reverse<f32>,
    is_lit: bool,
}

#[methods]
impl Beam {
    #[simulated]
    fn on_heat(&mut self, cx: &mut Cx<Self>, old: Range<f32>) {
        note(cx, format!("{old:?} to {:?}", self.heat));
    }

    fn is_forward(&self, _cx: &Cx<Self>, aim: &Range<f32>) -> bool {
        aim.start <= aim.end
    }

    #[rpc(server, predicted)]
    fn stretch(&mut self, _cx: &mut Cx<Self>, #[wire(with = Ends)] by: Range<f32>) {
        self.reach.end += by.end + 0.1;
    }

    #[rpc(server, reliable)]
    fn report(
        &mut self,
        cx: &mut Authority<Self>,
        #[wire(with = Address)] from: Ipv4Addr,
        #[wire(with = Address, max_len = 2)] route: Vec<Ipv4Addr>,
    ) {
        note(cx, format!("{from} {route:?}"));
    }
}

fn address(last: u8) -> Ipv4Addr {
    Ipv4Addr::new(192, 0, 2, last)
}

#[test]
fn a_conversion_reaches_through_containers_and_members() {
    on_terrible_links(&Schema::new("test").with::<Router>(), |sim, [ann]| {
        let id = sim.server_mut().spawn(Router::default());
        for round in 1..4 {
            let one = address(round);
            let hops = vec![
                Hop::Nowhere,
                Hop::Direct(Some(one)),
                Hop::Ranked { rank: Reverse(round), address: one },
            ];
            *edit(sim, id) = Router {
                list: (0..round).map(address).collect(),
                queue: [None, Some(Box::new(one))].into(),
                pair: Some([address(0), one]),
                by_name: [("gate".to_owned(), [address(9), one].into())].into(),
                by_port: [(80, (0..10 * round).map(address).collect())].into(),
                whole: (0..round).map(Wrapping).collect(),
                chain: (0..round.into()).collect(),
                next: Some(Reverse(id)),
                members: (hops, Peer(None, Some(Box::new(Peer(Some(one), None))))),
            };
            sim.settle().unwrap();
            assert_eq!(Some(copy(sim, ann, id)), sim.server().get(id));
        }
    });
}

#[test]
fn a_change_is_a_delta_of_the_games_own_type() {
    let (mut sim, [ann]) = game::<Router, 1>();
    let id = sim.server_mut().spawn(Router { chain: (0..5000).collect(), ..Router::default() });
    sim.settle().unwrap();
    let bytes = cost(&mut sim, ann, |sim| edit(sim, id).chain.push_front(7));
    assert!(bytes <= 45, "{bytes} bytes");
    assert_eq!(copy(&sim, ann, id).chain.front(), Some(&7));
}

#[test]
fn max_len_bounds_the_collection_around_it() {
    let (mut sim, [ann]) = game::<Router, 1>();
    let id = sim.server_mut().spawn(Router::default());
    sim.settle().unwrap();
    edit(&mut sim, id).list = (0..5).map(address).collect();
    sim.run(10);
    let error = sim.server_mut().drain_errors().next().unwrap().to_string();
    assert!(error.contains("its length is 5 and its `max_len` is 4"), "{error}");
    assert!(copy(&sim, ann, id).list.is_empty());
}

#[test]
fn arguments_are_converted() {
    let (mut sim, [ann]) = game::<Beam, 1>();
    let id = spawn_for(&mut sim, ann, Beam::default());
    sim.settle().unwrap();
    sim.client_mut(ann).with(id, |beam, cx| beam.report(cx, address(1), vec![address(2)])).unwrap();
    sim.settle().unwrap();
    assert_eq!(server_log(&mut sim), ["192.0.2.1 [192.0.2.2]"]);
}

#[test]
fn conditions_and_notifies_see_the_foreign_type() {
    let (mut sim, [ann, bob]) = game::<Beam, 2>();
    let id = spawn_for(&mut sim, ann, Beam { heat: 1.1..2.0, is_lit: true, ..Beam::default() });
    sim.settle().unwrap();
    edit(&mut sim, id).is_lit = false;
    sim.settle().unwrap();
    assert_eq!(log(&mut sim, ann), ["0.0..0.0 to 1.0..2.0", "1.0..2.0 to 0.0..0.0"]);
    assert_eq!(log(&mut sim, bob), NOTHING);
}

#[test]
fn the_owner_writes_it_and_the_server_validates_it() {
    on_terrible_links(&Schema::new("test").with::<Beam>(), |sim, [ann, bob]| {
        let id = spawn_for(sim, ann, Beam::default());
        sim.settle().unwrap();
        for aim in [1.0..2.0, 5.0..3.0] {
            sim.client_mut(ann).get_mut(id).unwrap().aim = aim;
            sim.settle().unwrap();
            for client in [ann, bob] {
                assert_eq!(copy(sim, client, id).aim, 1.0..2.0);
            }
        }
    });
}

#[test]
fn a_client_may_not_send_nan_in_it() {
    let (mut sim, [ann]) = game::<Beam, 1>();
    let id = spawn_for(&mut sim, ann, Beam::default());
    sim.settle().unwrap();
    sim.client_mut(ann).get_mut(id).unwrap().zoom = Reverse(f32::NAN);
    sim.run(10);
    let error = sim.client_mut(ann).drain_errors().next().unwrap().to_string();
    assert!(error.contains("NaN"), "{error}");
    assert_eq!(sim.server().get(id).unwrap().zoom.0, 0.0);
}

#[test]
fn it_is_predicted_corrected_and_interpolated() {
    let schema = Schema::new("test").with::<Beam>();
    let config = ServerConfig::default().send_rate(10);
    let (mut sim, [ann, bob]) = game_with(&schema, config, Link::new().rtt(ms(100)), 0);
    let id = spawn_for(&mut sim, ann, Beam::default());
    sim.settle().unwrap();
    let mut drawn = Vec::new();
    for step in 1..=60u8 {
        sim.client_mut(ann).with(id, |beam, cx| beam.stretch(cx, 0.0..1.0)).unwrap();
        // Each move's extra tenth adds up, and the field has the nearest quarter.
        assert_eq!(copy(&sim, ann, id).reach.end, (f32::from(step) * 4.4).round() / 4.0);
        sim.run(1);
        drawn.push(sim.client(bob).view(id).unwrap().reach.end);
    }
    // The field leaps at every third tick, and the view moves in each.
    assert!(drawn[30..].windows(2).all(|pair| pair[0] < pair[1]), "{drawn:?}");
    sim.settle().unwrap();
    assert_eq!(sim.client(ann).prediction_stats().corrections, 0);

    edit(&mut sim, id).reach.start = 5.0;
    sim.client_mut(ann).with(id, |beam, cx| beam.stretch(cx, 0.0..1.0)).unwrap();
    sim.settle().unwrap();
    assert_eq!(copy(&sim, ann, id).reach, 5.0..67.0);
}

#[derive(Wire)]
struct Byte(u8);

impl From<&f32> for Byte {
    fn from(value: &f32) -> Self {
        Self(*value as u8)
    }
}

impl From<Byte> for f32 {
    fn from(byte: Byte) -> Self {
        byte.0.into()
    }
}

#[derive(Actor, Default)]
struct Gauge(#[replicate(with = Byte, interpolate)] f32);

#[test]
fn a_type_that_interpolates_itself_needs_no_help() {
    let (mut sim, [ann]) = game::<Gauge, 1>();
    let id = sim.server_mut().spawn(Gauge(0.0));
    sim.settle().unwrap();
    edit(&mut sim, id).0 = 1.5;
    let drawn = [(); 100].map(|()| {
        sim.run_frame(ms(5));
        sim.client(ann).view(id).unwrap().0
    });
    assert!(drawn.iter().any(|value| 0.0 < *value && *value < 1.0), "{drawn:?}");
    assert_eq!(copy(&sim, ann, id).0, 1.0);
}
