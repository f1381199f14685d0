//! A server keeps a few seconds of history. Clients whose baselines are older still get exact values.

use std::collections::BTreeMap;

use netrole::prelude::*;
use netrole::sim::{Link, Sim};

use crate::common::*;

const CREST_BYTES: usize = 200;

/// All follows from `stamp`, so a delta that is read against the wrong baseline shows at once.
#[derive(Actor, Default, Debug, PartialEq)]
struct Gauge {
    #[replicate]
    stamp: u32,
    #[replicate]
    hash: u32,
    #[replicate(quantize(step = 0.5))]
    level: f32,
    /// It returns to earlier values, and to its default.
    #[replicate]
    phase: u8,
    #[replicate]
    recent: Vec<u32>,
    /// It never changes, so it is sent again only in an update that has no baseline.
    #[replicate]
    crest: Vec<u8>,
}

fn gauge(stamp: u32) -> Gauge {
    Gauge {
        stamp,
        hash: stamp.wrapping_mul(0x9e37_79b9),
        level: (stamp * stamp % 1000) as f32 / 2.0,
        phase: (stamp % 3) as u8,
        recent: (stamp / 4..stamp / 4 + 3).collect(),
        crest: Rng::new(0).bytes(CREST_BYTES),
    }
}

struct Panel {
    sim: Sim,
    ann: ClientId,
    ids: Vec<Id<Gauge>>,
    rng: Rng,
    /// The stamp of each copy, and the tick in which it came.
    seen: BTreeMap<Id<Gauge>, (u32, u64)>,
    /// The most ticks between two states of one copy.
    longest_gap: u64,
}

impl Panel {
    fn new(gauges: usize, link: Link, seed: u64) -> Self {
        // Slowing down would keep updates from being in flight for long.
        let config = ServerConfig::default().adapt_to_congestion(false);
        let (mut sim, [ann]) = game_with(&Schema::new("test").with::<Gauge>(), config, link, seed);
        let ids = (0..gauges).map(|_| sim.server_mut().spawn(gauge(1))).collect();
        sim.settle().unwrap();
        Self { sim, ann, ids, rng: Rng::new(seed), seen: BTreeMap::new(), longest_gap: 0 }
    }

    /// In each tick a gauge changes with the odds that `odds` gives for its number, unless they are zero.
    fn run(&mut self, ticks: u32, odds: impl Fn(usize) -> usize) {
        for _ in 0..ticks {
            for (index, id) in self.ids.iter().enumerate() {
                if odds(index) != 0 && self.rng.one_in(odds(index)) {
                    let truth = edit(&mut self.sim, *id);
                    *truth = gauge(truth.stamp + 1);
                }
            }
            self.sim.run(1);
            let tick = self.sim.server().tick();
            for (id, copy) in self.sim.client(self.ann).iter::<Gauge>() {
                let (stamp, since) = *self.seen.entry(id).or_insert((0, tick));
                if copy.stamp != stamp {
                    assert!(copy.stamp > stamp && *copy == gauge(copy.stamp), "{copy:?}");
                    self.longest_gap = self.longest_gap.max(tick - since);
                    self.seen.insert(id, (copy.stamp, tick));
                }
            }
        }
    }

    fn assert_converges(&mut self) {
        self.sim.settle().unwrap();
        for id in &self.ids {
            assert_eq!(self.sim.client(self.ann).get(*id), self.sim.server().get(*id));
        }
    }
}

/// From gauges that change in every tick to ones that rest for seconds.
fn mixed(index: usize) -> usize {
    [1, 2, 10, 60, 200][index % 5]
}

#[test]
fn an_update_has_no_baseline_only_after_an_acknowledgement_that_outlasted_the_history() {
    for (stall_seconds, is_whole) in [(2, false), (8, true)] {
        let mut panel = Panel::new(100, Link::new(), 0);
        let ann = panel.ann;
        panel.sim.set_paused(ann, true);
        panel.run(1, |_| 1);
        // The first gauge rests, so its only update in flight is the oldest.
        panel.run(30 * stall_seconds, |index| usize::from(index > 0));
        panel.sim.set_paused(ann, false);
        panel.assert_converges();
        let id = panel.ids[0];
        let [next, later] = [3, 4]
            .map(|stamp| cost(&mut panel.sim, ann, |sim| *edit(sim, id) = gauge(stamp)) as usize);
        assert_eq!([next > CREST_BYTES, later > CREST_BYTES], [is_whole, false], "{next} {later}");
        panel.assert_converges();
    }
}

#[test]
fn values_are_exact_after_a_client_stalls_for_longer_than_the_history() {
    for seed in seeds(10) {
        let link = if seed % 2 == 0 { Link::new() } else { terrible() };
        let mut panel = Panel::new(100, link, seed);
        for stall_ticks in [100, 130, 170, 240] {
            panel.run(40, mixed);
            panel.sim.set_paused(panel.ann, true);
            panel.run(stall_ticks, mixed);
            panel.sim.set_paused(panel.ann, false);
        }
        panel.run(60, mixed);
        panel.assert_converges();
    }
}

#[test]
fn values_are_exact_while_every_acknowledgement_takes_longer_than_the_history() {
    for seed in seeds(6) {
        let mut panel = Panel::new(50, Link::new(), seed);
        let down = if seed % 2 == 0 { Link::new() } else { terrible() };
        // One direction takes half of a link's round trip.
        let up = Link::new().rtt(ms(2 * (3000 + 500 * (seed % 6))));
        panel.sim.set_links(panel.ann, down, up);
        panel.run(900, mixed);
        assert!(panel.seen[&panel.ids[0]].0 > 700);
        panel.sim.set_link(panel.ann, Link::new());
        panel.run(200, mixed);
        panel.assert_converges();
    }
}

#[test]
fn an_actor_that_waits_for_the_budget_for_longer_than_the_history_gets_an_exact_delta() {
    for seed in seeds(4) {
        let link = if seed % 2 == 0 { Link::new() } else { terrible() };
        let mut panel = Panel::new(200, link, seed);
        panel.sim.client_mut(panel.ann).set_bandwidth(400);
        panel.run(30, |_| 0);
        let before = panel.sim.traffic(panel.ann).down_bytes;
        panel.run(1800, mixed);
        let (bytes, served) = (
            panel.sim.traffic(panel.ann).down_bytes - before,
            panel.seen.values().filter(|(stamp, _)| *stamp > 1).count(),
        );
        assert!(panel.longest_gap > 300, "{} ticks", panel.longest_gap);
        // The budget would not have paid for sending each of them whole.
        assert!(served >= 190 && bytes < 25_000, "{served} served with {bytes} bytes");
        panel.sim.client_mut(panel.ann).set_bandwidth(250_000);
        panel.run(30, mixed);
        panel.assert_converges();
    }
}
