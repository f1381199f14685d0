//! Decoding a `serde` value stays within the limit on memory. This binary has its own allocator.

use std::cell::Cell;
use std::collections::{BTreeSet, HashMap};
use std::sync::{Mutex, MutexGuard, PoisonError};

use ciborium::{Value, cbor};
use netrole::prelude::*;
use netrole::sim::{Link, Sim};
use netrole::{Cause, Disconnect};
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[global_allocator]
static HEAP: peak_alloc::PeakAlloc = peak_alloc::PeakAlloc;

const LIMIT: usize = 64 << 20;

thread_local! {
    static IS_FORGING: Cell<bool> = const { Cell::new(false) };
}

/// A list of copies of `item`, which the sender does not check and the server decodes as a `T`.
struct Forged<T> {
    item: Value,
    count: usize,
    _decoded: Option<T>,
}

impl<T> Serialize for Forged<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(std::iter::repeat_n(&self.item, self.count))
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Forged<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let decoded = if IS_FORGING.get() {
            IgnoredAny::deserialize(deserializer)?;
            None
        } else {
            Some(T::deserialize(deserializer)?)
        };
        Ok(Self { item: Value::Null, count: 0, _decoded: decoded })
    }
}

fn copies<T>(item: Value, count: usize) -> Forged<T> {
    Forged { item, count, _decoded: None }
}

type Large = Option<[[u64; 32]; 2]>;

#[derive(Serialize, Deserialize)]
struct Sparse {
    large: Large,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Untagged {
    Leaf(Option<[u64; 8]>),
    List(Vec<Untagged>),
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "kind")]
enum Tagged {
    Hit { target: u32, damage: u32 },
}

#[derive(Serialize, Deserialize)]
struct Flattened {
    #[serde(flatten)]
    rest: HashMap<String, Option<[u64; 9]>>,
}

#[derive(Serialize, Deserialize)]
struct Chain(Option<Box<Chain>>);

#[derive(Actor, Default)]
struct Desk {
    #[replicate(serde)]
    larges: Vec<Large>,
    calls: u32,
}

macro_rules! calls {
    ($($name:ident($(#[$option:meta] $argument:ident: $type:ty),*);)*) => {
        #[methods]
        impl Desk {
            $(#[rpc(server, reliable)]
            fn $name(&mut self, _cx: &mut Cx<Self>, $(#[$option] $argument: $type),*) {
                self.calls += 1;
            })*
        }
    };
}

calls! {
    bytes(#[wire(serde)] _a: Vec<u8>);
    arrays(#[wire(serde)] _a: Vec<[[u8; 1]; 1]>);
    events(#[wire(serde)] _a: Vec<Tagged>);
    honest(#[wire(serde)] _a: Vec<Large>, #[wire(serde)] _b: Vec<Large>, #[wire] _c: Vec<Large>);
    options(#[wire(serde)] _a: Forged<Vec<Large>>);
    boxes(#[wire(serde)] _a: Forged<Vec<Option<Box<Sparse>>>>);
    maps(#[wire(serde)] _a: Forged<Vec<HashMap<u8, Large>>>);
    sets(#[wire(serde)] _a: Forged<Vec<BTreeSet<Large>>>);
    json(#[wire(serde)] _a: Forged<serde_json::Value>);
    untagged(#[wire(serde)] _a: Forged<Untagged>);
    flattened(#[wire(serde)] _a: Forged<Vec<Flattened>>);
    pair(#[wire(serde)] _a: Forged<Vec<Large>>, #[wire(serde)] _b: Forged<Vec<Large>>);
    chain(#[wire(serde)] _a: Forged<Chain>);
}

type Call = fn(&mut Desk, &mut Cx<Desk>);

struct Game {
    sim: Sim,
    ann: ClientId,
    desk: Id<Desk>,
    /// The tests share one heap, so they take turns.
    _turn: MutexGuard<'static, ()>,
}

impl Game {
    fn new() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let schema = Schema::new("test").with::<Desk>();
        let mut sim = Sim::new(Server::new(&schema, ServerConfig::default()), 0);
        let ann = sim.connect(Link::new()).unwrap();
        let desk = sim.server_mut().spawn(Desk::default());
        sim.server_mut().set_owner(desk, ann).unwrap();
        sim.settle().unwrap();
        Self { sim, ann, desk, _turn: turn }
    }

    /// Makes a call, and checks the heap until the server has run or refused it.
    #[track_caller]
    fn call(&mut self, call: Call) {
        let (ann, desk) = (self.ann, self.desk);
        self.sim.client_mut(ann).with(desk, call).unwrap();
        IS_FORGING.set(false);
        let before = HEAP.current_usage();
        HEAP.reset_peak_usage();
        for _ in 0..3000 {
            if self.calls() == 0 && self.sim.client(ann).is_connected() {
                self.sim.run(1);
            }
        }
        let taken = HEAP.peak_usage() - before;
        println!("{} MiB", taken >> 20);
        assert!(taken < LIMIT, "{} MiB", taken >> 20);
    }

    #[track_caller]
    fn forge(&mut self, call: Call) -> Option<&Disconnect> {
        IS_FORGING.set(true);
        self.call(call);
        self.sim.client(self.ann).disconnect_reason()
    }

    fn calls(&self) -> u32 {
        self.sim.server().get(self.desk).map_or(0, |desk| desk.calls)
    }
}

#[test]
fn a_megabyte_of_ordinary_data_arrives() {
    let calls: [Call; 3] = [
        |desk, cx| desk.bytes(cx, vec![7; 1_000_000]),
        |desk, cx| desk.arrays(cx, vec![[[7]]; 333_000]),
        |desk, cx| desk.events(cx, vec![Tagged::Hit { target: 1000, damage: 5 }; 35_000]),
    ];
    for call in calls {
        let mut game = Game::new();
        game.call(call);
        assert_eq!(game.calls(), 1);
    }
}

#[test]
fn showing_an_argument_for_the_log_takes_little_memory() {
    let mut game = Game::new();
    let logger = tracing_subscriber::fmt().with_max_level(tracing::Level::TRACE);
    let _logging = tracing::subscriber::set_default(logger.with_writer(std::io::sink).finish());
    game.call(|desk, cx| desk.arrays(cx, vec![[[7]]; 333_000]));
    assert_eq!(game.calls(), 1);
}

fn keys(count: usize) -> Value {
    Value::Map((0..count).map(|key| (format!("{key:x}").into(), Value::Null)).collect())
}

fn nested(levels: usize) -> Value {
    let mut value = Value::Array(vec![Value::Null; 50_000]);
    for _ in 0..levels {
        value = Value::Array(vec![value]);
    }
    value
}

#[test]
fn a_value_that_would_take_too_much_is_refused_before_it_does() {
    let calls: [Call; 10] = [
        |desk, cx| desk.options(cx, copies(Value::Null, 200_000)),
        |desk, cx| desk.boxes(cx, copies(Value::Map(Vec::new()), 200_000)),
        |desk, cx| desk.maps(cx, copies(cbor!({ 1 => null }).unwrap(), 50_000)),
        |desk, cx| desk.sets(cx, copies(cbor!([null]).unwrap(), 20_000)),
        |desk, cx| desk.json(cx, copies(cbor!({ "" => null }).unwrap(), 200_000)),
        |desk, cx| desk.json(cx, copies(cbor!([[[null]]]).unwrap(), 250_000)),
        |desk, cx| desk.untagged(cx, copies(Value::Null, 1_000_000)),
        |desk, cx| desk.untagged(cx, copies(nested(60), 1)),
        |desk, cx| desk.flattened(cx, copies(keys(15), 21_000)),
        |desk, cx| desk.pair(cx, copies(Value::Null, 30_000), copies(Value::Null, 30_000)),
    ];
    let refusal = Disconnect::new(Cause::Malformed, "a value needs too much memory");
    for call in calls {
        assert_eq!(Game::new().forge(call), Some(&refusal));
    }
}

#[test]
fn a_type_that_recurses_without_reading_does_not_overflow_the_stack() {
    let mut game = Game::new();
    let reason = game.forge(|desk, cx| desk.chain(cx, copies(Value::Null, 0)));
    assert_eq!(reason.map(Disconnect::cause), Some(Cause::OverLimit));
}

#[test]
fn an_honest_client_reports_what_the_server_would_refuse() {
    let calls: [Call; 3] = [
        |desk, cx| desk.honest(cx, vec![None; 200_000], Vec::new(), Vec::new()),
        |desk, cx| desk.honest(cx, vec![None; 30_000], vec![None; 30_000], Vec::new()),
        |desk, cx| desk.honest(cx, vec![None; 30_000], Vec::new(), vec![None; 30_000]),
    ];
    let mut game = Game::new();
    for call in calls {
        game.sim.client_mut(game.ann).with(game.desk, call).unwrap();
        game.sim.settle().unwrap();
        let error = game.sim.client_mut(game.ann).drain_errors().next().unwrap().to_string();
        assert!(error.contains("64 MiB of memory"), "{error}");
    }
    game.call(|desk, cx| desk.honest(cx, vec![None; 30_000], Vec::new(), Vec::new()));
    assert_eq!(game.calls(), 1);
}

#[test]
fn a_server_holds_back_a_field_that_a_client_would_refuse() {
    let Game { sim, ann, desk, .. } = &mut Game::new();
    sim.server_mut().get_mut(*desk).unwrap().larges = vec![None; 200_000];
    sim.settle().unwrap();
    let error = sim.server_mut().drain_errors().next().unwrap().to_string();
    assert!(error.contains("64 MiB of memory"), "{error}");
    assert!(sim.client(*ann).get(*desk).unwrap().larges.is_empty());
}

#[test]
fn small_changes_to_many_large_values_can_share_a_packet() {
    let Game { sim, ann, .. } = &mut Game::new();
    let desks = [(); 16].map(|()| sim.server_mut().spawn(Desk::default()));
    for len in (50..=2500).step_by(50) {
        for desk in desks {
            sim.server_mut().get_mut(desk).unwrap().larges.resize(len, None);
        }
        sim.settle().unwrap();
    }
    for desk in desks {
        sim.server_mut().get_mut(desk).unwrap().larges.push(None);
    }
    sim.settle().unwrap();
    for desk in desks {
        assert_eq!(sim.client(*ann).get(desk).unwrap().larges.len(), 2501);
    }
}
