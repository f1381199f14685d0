//! Equal `serde` values have the same bytes, and arrive as they were.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::hash::RandomState;

use netrole::prelude::*;
use netrole::sim::Link;
use netrole::{AnyFloat, Cause};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::common::*;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Stock {
    counts: HashMap<String, u32>,
    shelves: Vec<HashMap<(u8, u8), HashSet<i32>>>,
    labels: HashMap<u8, Option<Option<u8>>, foldhash::fast::RandomState>,
    seen: HashSet<Option<Option<u8>>, RandomState>,
}

impl Default for Stock {
    fn default() -> Self {
        let options = [None, Some(None), Some(Some(1))];
        Self {
            counts: (0..20).map(|item| (format!("item {item}"), item)).collect(),
            shelves: vec![(0..6).map(|row| ((row, 1), (-4..4).collect())).collect()],
            labels: (0..12).zip(options.into_iter().cycle()).collect(),
            seen: options.into(),
        }
    }
}

#[derive(Actor, Default)]
struct Shop {
    #[replicate(serde, predict)]
    stock: Stock,
}

#[methods]
impl Shop {
    #[rpc(server, predicted)]
    fn buy(&mut self, _cx: &mut Cx<Self>, item: u8) {
        *self.stock.counts.entry(format!("item {item}")).or_default() += 1;
        self.stock.shelves[0].entry((item, 1)).or_default().insert(item.into());
    }
}

#[test]
fn a_default_with_hash_collections_gives_one_schema() {
    let text = || Schema::new("test").with::<Shop>().export().to_string();
    for _ in 0..20 {
        assert_eq!(text(), text());
    }
}

#[test]
fn moves_on_hash_collections_cause_no_correction() {
    let (mut sim, [ann]) = game::<Shop, 1>();
    let shop = spawn_for(&mut sim, ann, Shop::default());
    sim.settle().unwrap();
    for item in 0..30 {
        sim.client_mut(ann).with(shop, |shop, cx| shop.buy(cx, item)).unwrap();
        sim.run(1);
    }
    sim.settle().unwrap();
    assert_eq!(sim.client(ann).prediction_stats().corrections, 0);
    let stock = &copy(&sim, ann, shop).stock;
    assert_eq!((stock.counts.len(), &stock.labels), (30, &Stock::default().labels));
    assert_eq!(stock, &sim.server().get(shop).unwrap().stock);
}

/// A map that keeps the order of insertion.
fn as_map<S: Serializer>(pairs: &[(i8, u8)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().copied())
}

/// Reads a null as `Some(None)`, as types that describe a partial update do.
fn present<'de, D, T>(deserializer: D) -> Result<Option<T>, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de>,
{
    T::deserialize(deserializer).map(Some)
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Patch {
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "present")]
    name: Option<Option<String>>,
}

#[derive(Serialize, Deserialize)]
struct Ordered {
    zebra: Vec<HashSet<u8>>,
    tree: BTreeMap<String, Option<u8>>,
    set: BTreeSet<i8>,
    fixed_hasher: fnv::FnvHashMap<(u8, u8), ()>,
    #[serde(serialize_with = "as_map", skip_deserializing)]
    inserted: Vec<(i8, u8)>,
    apple: (Twice, Twice, Option<Vec<()>>),
}

impl Default for Ordered {
    fn default() -> Self {
        Self {
            zebra: vec![[9].into(), [1].into()],
            tree: [("aa".to_owned(), None), ("b".to_owned(), Some(1))].into(),
            set: [-1, 1].into(),
            fixed_hasher: [((9, 9), ()), ((1, 2), ()), ((3, 1), ()), ((4, 7), ())]
                .into_iter()
                .collect(),
            inserted: vec![(5, 0), (-1, 0), (2, 0)],
            apple: (None, Some(Some(1)), Some(vec![()])),
        }
    }
}

#[derive(Actor)]
struct Archive {
    #[replicate(serde)]
    ordered: Ordered,
    #[replicate(serde)]
    patch: Patch,
}

impl Default for Archive {
    fn default() -> Self {
        Self { ordered: Ordered::default(), patch: Patch { name: Some(None) } }
    }
}

/// The same defaults, as bytes that ciborium wrote on its own.
#[derive(Actor)]
struct PlainArchive {
    #[replicate]
    ordered: netrole::Bytes,
    #[replicate]
    patch: netrole::Bytes,
}

impl Default for PlainArchive {
    fn default() -> Self {
        let (archive, mut ordered, mut patch) = (Archive::default(), Vec::new(), Vec::new());
        ciborium::into_writer(&archive.ordered, &mut ordered).unwrap();
        ciborium::into_writer(&archive.patch, &mut patch).unwrap();
        Self { ordered: ordered.into(), patch: patch.into() }
    }
}

fn default_hashes<A: Actor>() -> Vec<String> {
    let text = Schema::new("test").with::<A>().export().to_string();
    text.split(", default ").skip(1).map(|rest| rest[..8].to_owned()).collect()
}

#[test]
fn any_other_value_is_plain_cbor_in_its_own_order() {
    assert_eq!(default_hashes::<Archive>().len(), 2);
    assert_eq!(default_hashes::<Archive>(), default_hashes::<PlainArchive>());
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Marker;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Newtype(Option<Box<Option<()>>>);

type Twice = Option<Option<u8>>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Untagged {
    Fields { twice: Twice, unit: Option<()> },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
enum Nulls {
    #[default]
    Empty,
    Twice(Twice),
    Units((), Option<()>, Option<Marker>, Option<Newtype>),
    Collections {
        list: Vec<Twice>,
        map: BTreeMap<Twice, Twice>,
    },
    Untagged(Vec<Untagged>),
    Json(Option<serde_json::Value>),
    Patch(Patch),
}

#[derive(Wire, Serialize, Deserialize)]
struct Nest(Vec<Nest>);

#[derive(Wire)]
struct Inner(#[wire(serde)] AnyFloat<Nest>);

#[derive(Actor, Default)]
struct Holder {
    #[replicate(serde)]
    field: Nulls,
    argument: Nulls,
    #[replicate(serde, from = owner)]
    list: Ten,
}

#[derive(Serialize, Deserialize)]
struct Ten(Vec<u8>);

impl Default for Ten {
    fn default() -> Self {
        Self(vec![0; 10])
    }
}

#[methods]
impl Holder {
    #[rpc(server, reliable)]
    fn pass(&mut self, _cx: &mut Cx<Self>, #[wire(serde)] argument: Nulls) {
        self.argument = argument;
    }

    #[rpc(server, reliable)]
    fn nest(&mut self, cx: &mut Cx<Self>, _list: Vec<Inner>) {
        note(cx, "nested");
    }
}

#[test]
fn a_null_arrives_inside_as_many_somes_as_it_was() {
    let twice = [Some(None), None, Some(Some(0)), None, Some(None)];
    let values = [
        Nulls::Twice(None),
        Nulls::Twice(Some(None)),
        Nulls::Twice(None),
        Nulls::Units((), Some(()), Some(Marker), Some(Newtype(None))),
        Nulls::Units((), None, Some(Marker), Some(Newtype(Some(Box::new(None))))),
        Nulls::Units((), Some(()), None, Some(Newtype(Some(Box::new(Some(())))))),
        Nulls::Collections { list: twice.into(), map: twice.map(|key| (key, key)).into() },
        Nulls::Untagged(twice.map(|twice| Untagged::Fields { twice, unit: Some(()) }).into()),
        Nulls::Json(Some(serde_json::Value::Null)),
        Nulls::Patch(Patch { name: Some(None) }),
        Nulls::Patch(Patch { name: None }),
    ];
    let (mut sim, [ann]) = game::<Holder, 1>();
    let holder = spawn_for(&mut sim, ann, Holder::default());
    sim.settle().unwrap();
    for value in values {
        edit(&mut sim, holder).field = value.clone();
        sim.client_mut(ann).with(holder, |holder, cx| holder.pass(cx, value.clone())).unwrap();
        sim.settle().unwrap();
        assert_eq!(copy(&sim, ann, holder).field, value);
        assert_eq!(sim.server().get(holder).unwrap().argument, value);
    }
}

fn holder_game(config: ServerConfig) -> (netrole::sim::Sim, ClientId, Id<Holder>) {
    let (mut sim, [ann]) = game_with(&Schema::new("test").with::<Holder>(), config, Link::new(), 0);
    let holder = spawn_for(&mut sim, ann, Holder::default());
    sim.settle().unwrap();
    (sim, ann, holder)
}

/// The outer list is one of the levels.
fn levels(count: usize) -> Vec<Inner> {
    let mut nest = Nest(Vec::new());
    for _ in 2..count {
        nest = Nest(vec![nest]);
    }
    vec![Inner(AnyFloat(nest))]
}

#[test]
fn the_levels_around_a_serde_value_count_when_it_is_captured() {
    let (mut sim, ann, holder) = holder_game(ServerConfig::default());
    for count in [64, 65] {
        sim.client_mut(ann).with(holder, |holder, cx| holder.nest(cx, levels(count))).unwrap();
        sim.settle().unwrap();
    }
    assert_eq!(server_log(&mut sim), ["nested"]);
    let error = sim.client_mut(ann).drain_errors().next().unwrap().to_string();
    assert!(error.ends_with("nested more than 64 deep"), "{error}");
}

#[test]
fn max_depth_holds_inside_any_float() {
    let (mut sim, ann, holder) = holder_game(ServerConfig::default().max_depth(5));
    for (count, cause) in [(5, None), (6, Some(Cause::OverLimit))] {
        sim.client_mut(ann).with(holder, |holder, cx| holder.nest(cx, levels(count))).unwrap();
        sim.run(5);
        assert_eq!(sim.client(ann).disconnect_reason().map(|reason| reason.cause()), cause);
    }
}

#[test]
fn max_collection_len_holds_for_a_list_that_a_delta_extends() {
    let (mut sim, ann, holder) = holder_game(ServerConfig::default().max_collection_len(12));
    for (len, cause) in [(12, None), (13, Some(Cause::OverLimit))] {
        sim.client_mut(ann).with(holder, |holder, _| holder.list.0.resize(len, 0)).unwrap();
        sim.run(5);
        assert_eq!(sim.client(ann).disconnect_reason().map(|reason| reason.cause()), cause);
    }
}

type FixedHasher = std::hash::BuildHasherDefault<std::hash::DefaultHasher>;

#[derive(Actor)]
struct Ledger {
    #[replicate(serde)]
    entries: HashMap<u8, Twice, FixedHasher>,
}

fn entries(capacity: usize) -> HashMap<u8, Twice, FixedHasher> {
    let mut entries = HashMap::with_capacity_and_hasher(capacity, FixedHasher::default());
    entries.extend((0..20).map(|key| (key, Some(None))));
    entries
}

impl Default for Ledger {
    fn default() -> Self {
        Self { entries: entries(0) }
    }
}

/// The same bytes as the first release gave that default.
#[derive(Actor)]
struct PlainLedger {
    #[replicate]
    entries: netrole::Bytes,
}

impl Default for PlainLedger {
    fn default() -> Self {
        let mut bytes = Vec::new();
        ciborium::into_writer(&entries(0), &mut bytes).unwrap();
        Self { entries: bytes.into() }
    }
}

#[test]
fn a_map_with_a_fixed_hasher_is_sorted_but_its_default_keeps_its_bytes() {
    assert_eq!(default_hashes::<Ledger>(), default_hashes::<PlainLedger>());
    assert!(!entries(0).keys().eq(entries(1000).keys()));
    let (mut sim, [ann]) = game::<Ledger, 1>();
    let ledger = sim.server_mut().spawn(Ledger::default());
    sim.settle().unwrap();
    assert_eq!(copy(&sim, ann, ledger).entries, entries(0));
    edit(&mut sim, ledger).entries = entries(1000);
    let reason = sim.server().explain(ledger, "entries", ann).unwrap().reason;
    assert_eq!(reason, netrole::insight::Reason::UpToDate);
}
