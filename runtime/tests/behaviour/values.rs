//! Every exact type arrives as it was, first whole and then as deltas.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::time::Duration;

use glam::{DVec3, IVec2, Quat, Vec3};
use netrole::Bytes;
use netrole::prelude::*;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::common::*;

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

#[derive(Wire, Clone, Debug, Default, PartialEq)]
enum Tree<T> {
    #[default]
    Empty,
    Leaf(T),
    Pair {
        left: Box<Self>,
        right: Box<Tree<T>>,
    },
    Many(Vec<Tree<T>>),
}

fn tree() -> impl Strategy<Value = Tree<i16>> {
    prop_oneof![Just(Tree::Empty), any::<i16>().prop_map(Tree::Leaf)].prop_recursive(
        3,
        12,
        3,
        |inner| {
            let pair = (inner.clone(), inner.clone())
                .prop_map(|(left, right)| Tree::Pair { left: left.into(), right: right.into() });
            prop_oneof![pair, prop::collection::vec(inner, 0..3).prop_map(Tree::Many)]
        },
    )
}

#[derive(serde::Serialize, serde::Deserialize, Clone, Debug, Default, PartialEq)]
struct Foreign {
    name: String,
    sizes: Vec<u16>,
}

macro_rules! round_trips {
    ($($name:ident $(($option:meta))?: $ty:ty = $strategy:expr;)*) => {$(
        proptest! {
            #![proptest_config(seeded(24))]
            #[test]
            fn $name(values in prop::collection::vec($strategy, 1..6)) {
                #[derive(Actor, Default)]
                struct Holder {
                    #[replicate($($option)?)]
                    field: $ty,
                    argument: $ty,
                }

                #[methods]
                impl Holder {
                    #[rpc(multicast, reliable)]
                    fn pass(&mut self, _: &mut Cx<Self>, #[wire($($option)?)] argument: $ty) {
                        self.argument = argument;
                    }
                }

                let (mut sim, [ann]) = game::<Holder, 1>();
                let holder = sim.server_mut().spawn(Holder::default());
                for value in values {
                    edit(&mut sim, holder).field = Clone::clone(&value);
                    sim.server_mut().with(holder, |holder, cx| holder.pass(cx, Clone::clone(&value))).unwrap();
                    sim.run(2);
                    prop_assert_eq!((&copy(&sim, ann, holder).field, &copy(&sim, ann, holder).argument), (&value, &value));
                }
            }
        }
    )*};
}

fn extremes<T: Arbitrary + Clone + 'static>(min: T, max: T) -> impl Strategy<Value = T> {
    prop_oneof![Just(min), Just(max), any::<T>()]
}

round_trips! {
    unsigned: (bool, u8, u16, u32, u64, u128, usize) = any::<(bool, u8, u16, u32, u64, u128, usize)>();
    signed: (i8, i16, i32, i64, i128, isize) = any::<(i8, i16, i32, i64, i128, isize)>();
    extreme: (i8, u16, i64, u64) = (extremes(i8::MIN, i8::MAX), extremes(0, u16::MAX), extremes(i64::MIN, i64::MAX), extremes(0, u64::MAX));
    floats: (f32, f64) = (extremes(f32::NEG_INFINITY, f32::MAX), extremes(f64::MIN, f64::INFINITY));
    text: (char, String) = any::<(char, String)>();
    bytes: Bytes = any::<Vec<u8>>().prop_map(Bytes::from);
    wrappers: (Option<Box<u8>>, Option<Result<i8, String>>, ()) = any::<(Option<Box<u8>>, Option<Result<i8, String>>, ())>();
    arrays: ([u16; 3], [[bool; 2]; 20]) = any::<([u16; 3], [[bool; 2]; 20])>();
    lists: Vec<Vec<bool>> = prop::collection::vec(prop::collection::vec(any::<bool>(), 0..3), 0..12);
    ordered: (BTreeMap<u8, i8>, BTreeSet<char>) = any::<(BTreeMap<u8, i8>, BTreeSet<char>)>();
    hashed: (HashMap<String, u8>, HashSet<i8>) = any::<(HashMap<String, u8>, HashSet<i8>)>();
    durations: Duration = any::<Duration>();
    vectors: (Vec3, DVec3, IVec2, Quat) = any::<([f32; 3], [f64; 3], [i32; 2], [f32; 4])>()
        .prop_map(|(a, b, c, d)| (a.into(), b.into(), c.into(), Quat::from_array(d)));
    recursive_generic_enums: Tree<i16> = tree();
    serde_types(serde): Foreign = any::<(String, Vec<u16>)>().prop_map(|(name, sizes)| Foreign { name, sizes });
}

#[derive(Actor, Default)]
struct Deep {
    #[replicate]
    tree: Tree<u8>,
}

#[test]
fn a_value_nested_deeper_than_a_peer_may_send_is_reported() {
    let (mut sim, [ann]) = game::<Deep, 1>();
    let nested = |depth| (0..depth).fold(Tree::Leaf(1), |tree, _| Tree::Many(vec![tree]));
    let deep = sim.server_mut().spawn(Deep { tree: nested(64) });
    sim.settle().unwrap();
    edit(&mut sim, deep).tree = nested(65);
    sim.settle().unwrap();
    assert_eq!(copy(&sim, ann, deep).tree, nested(64));
    assert!(
        sim.server_mut()
            .drain_errors()
            .next()
            .unwrap()
            .to_string()
            .ends_with("nested more than 64 deep")
    );
}
