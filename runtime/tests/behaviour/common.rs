//! Links, games and logs that the tests share.

use std::io::{self, Write};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use netrole::prelude::*;
use netrole::sim::{Link, Sim};
use rand_pcg::Pcg32;
use rand_pcg::rand_core::Rng as _;

pub const fn ms(milliseconds: u64) -> Duration {
    Duration::from_millis(milliseconds)
}

pub fn terrible() -> Link {
    Link::new().rtt(ms(120)).jitter(ms(70)).loss(0.25).duplicate(0.1).reorder(0.05, ms(200))
}

pub fn cut() -> Link {
    Link::new().loss(1.0)
}

pub fn game_with<const N: usize>(
    schema: &Schema,
    config: ServerConfig,
    link: Link,
    seed: u64,
) -> (Sim, [ClientId; N]) {
    let mut sim = Sim::new(Server::new(schema, config), seed);
    let clients = [(); N].map(|()| sim.connect(link.clone()).unwrap());
    sim.settle().unwrap();
    (sim, clients)
}

/// One type on a perfect link.
pub fn game<A: Actor, const N: usize>() -> (Sim, [ClientId; N]) {
    game_with(&Schema::new("test").with::<A>(), ServerConfig::default(), Link::new(), 0)
}

/// Runs `test` on a terrible link with several seeds. `NETROLE_SEEDS` asks for more.
pub fn on_terrible_links<const N: usize>(schema: &Schema, test: impl Fn(&mut Sim, [ClientId; N])) {
    for seed in seeds(12) {
        let (mut sim, clients) = game_with(schema, ServerConfig::default(), terrible(), seed);
        test(&mut sim, clients);
    }
}

/// Prints each seed, which the test runner shows on a failure.
pub fn seeds(count: u64) -> impl Iterator<Item = u64> {
    let count = std::env::var("NETROLE_SEEDS").map_or(count, |text| text.parse().unwrap());
    (0..count).inspect(|seed| println!("seed {seed}"))
}

pub fn spawn_for<A: Actor>(sim: &mut Sim, owner: ClientId, actor: A) -> Id<A> {
    let id = sim.server_mut().spawn(actor);
    sim.server_mut().set_owner(id, owner).unwrap();
    id
}

#[track_caller]
pub fn edit<A: Actor>(sim: &mut Sim, id: Id<A>) -> &mut A {
    sim.server_mut().get_mut(id).unwrap()
}

#[track_caller]
pub fn copy<A: Actor>(sim: &Sim, client: ClientId, id: Id<A>) -> &A {
    sim.client(client).get(id).unwrap()
}

/// The bytes that a client is sent from now until `change` has settled.
#[track_caller]
pub fn cost(sim: &mut Sim, client: ClientId, change: impl FnOnce(&mut Sim)) -> u64 {
    let before = sim.traffic(client).down_bytes;
    change(sim);
    sim.settle().unwrap();
    sim.traffic(client).down_bytes - before
}

/// How many ticks it takes until `is_done`.
#[track_caller]
pub fn ticks_until(sim: &mut Sim, is_done: impl Fn(&Sim) -> bool) -> u32 {
    (0..20_000).find(|_| is_done(sim) || (sim.run(1), false).1).expect("it never happened")
}

#[derive(Default)]
struct Log(Vec<String>);

/// Notes that game code ran on this machine.
pub fn note<A>(cx: &mut Cx<A>, text: impl ToString) {
    let mut log = cx.resource_mut::<Log>().map(std::mem::take).unwrap_or_default();
    log.0.push(text.to_string());
    cx.insert_resource(log);
}

pub fn take_log(client: &mut Client) -> Vec<String> {
    client.insert_resource(Log::default()).unwrap_or_default().0
}

pub fn log(sim: &mut Sim, client: ClientId) -> Vec<String> {
    take_log(sim.client_mut(client))
}

pub fn server_log(sim: &mut Sim) -> Vec<String> {
    sim.server_mut().insert_resource(Log::default()).unwrap_or_default().0
}

pub const NOTHING: [&str; 0] = [];

/// A file in memory, which the test can read while netrole has it.
#[derive(Clone, Default)]
pub struct Tape(Arc<Mutex<Vec<u8>>>);

impl Tape {
    pub fn bytes(&self) -> Vec<u8> {
        self.0.lock().unwrap().clone()
    }
}

impl Write for Tape {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub struct Rng(Pcg32);

impl Rng {
    pub fn new(seed: u64) -> Self {
        Self(Pcg32::new(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15), seed))
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.0.next_u32() as usize % limit
    }

    pub fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    pub fn pick<T: Copy>(&mut self, items: impl IntoIterator<Item = T>) -> Option<T> {
        let items: Vec<_> = items.into_iter().collect();
        (!items.is_empty()).then(|| items[self.below(items.len())])
    }

    pub fn bytes(&mut self, count: usize) -> Vec<u8> {
        (0..count).map(|_| self.below(256) as u8).collect()
    }
}
