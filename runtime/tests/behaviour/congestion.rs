//! The send rate follows the link.

use netrole::prelude::*;
use netrole::sim::{Link, Sim};

use crate::common::*;

/// About 36 kB/s in all.
const MOTES: usize = 120;

#[derive(Actor, Default)]
struct Mote {
    #[replicate]
    tick: u64,
    #[replicate]
    noise: [u8; 6],
}

#[methods]
impl Mote {
    #[rpc(multicast, reliable)]
    fn ring(&mut self, cx: &mut Cx<Self>) {
        note(cx, "ring");
    }
}

struct Swarm {
    sim: Sim,
    ann: ClientId,
    motes: Vec<Id<Mote>>,
    rng: Rng,
}

fn far() -> Link {
    Link::new().rtt(ms(100)).queue(ms(20_000))
}

impl Swarm {
    fn new(config: ServerConfig, link: Link, seed: u64) -> Self {
        let (mut sim, [ann]) = game_with(&Schema::new("test").with::<Mote>(), config, link, seed);
        let motes = (0..MOTES).map(|_| sim.server_mut().spawn(Mote::default())).collect();
        sim.settle().unwrap();
        let mut swarm = Self { sim, ann, motes, rng: Rng::new(seed) };
        swarm.run(90);
        swarm
    }

    /// Returns the greatest age of any state, in milliseconds, and the bytes a second.
    fn run(&mut self, ticks: u64) -> (u64, u64) {
        let (before, mut oldest) = (self.sim.traffic(self.ann).down_bytes, 0);
        for _ in 0..ticks {
            let tick = self.sim.server().tick() + 1;
            for id in &self.motes {
                *edit(&mut self.sim, *id) =
                    Mote { tick, noise: self.rng.bytes(6).try_into().unwrap() };
            }
            self.sim.run(1);
            oldest = self
                .sim
                .client(self.ann)
                .iter::<Mote>()
                .map(|(_, mote)| tick - mote.tick)
                .fold(oldest, u64::max);
        }
        (oldest * 1000 / 30, (self.sim.traffic(self.ann).down_bytes - before) * 30 / ticks)
    }

    fn throttle(&mut self, bytes_per_second: u64) {
        self.sim.set_links(self.ann, far().bandwidth(bytes_per_second as u32), far());
    }
}

#[test]
fn at_half_the_rate_state_stays_fresh_and_the_link_stays_in_use() {
    let mut swarm = Swarm::new(ServerConfig::default(), far(), 0);
    let (fresh, wanted) = swarm.run(30);
    for ticks in (300..345).step_by(5) {
        swarm.throttle(wanted / 2);
        let (age, rate) = swarm.run(ticks);
        assert!(age <= 400 && rate > wanted * 4 / 10, "{age} ms at {rate} of {wanted}");
        swarm.sim.set_link(swarm.ann, far());
        swarm.run(30);
        let (age, _) = swarm.run(30);
        assert!(age <= fresh + 34, "{age} {fresh}");
    }
}

#[test]
fn at_a_quarter_of_the_rate_no_backlog_builds_up_unless_adapting_is_off() {
    let ages = [true, false].map(|adapts| {
        let mut swarm = Swarm::new(ServerConfig::default().adapt_to_congestion(adapts), far(), 0);
        let (_, wanted) = swarm.run(30);
        swarm.throttle(wanted / 4);
        (swarm.run(60).0, swarm.run(90).0)
    });
    assert!(ages[0].0 < 1000 && ages[0].1 < 600 && ages[1].1 > 3000, "{ages:?}");
}

#[test]
fn loss_and_jitter_alone_do_not_lower_the_rate() {
    let (_, wanted) = Swarm::new(ServerConfig::default(), far(), 0).run(30);
    for (seed, link) in seeds(4).flat_map(|seed| {
        [far().loss(0.25), far().jitter(ms(60)), terrible()].map(|link| (seed, link))
    }) {
        let (_, rate) = Swarm::new(ServerConfig::default(), link.clone(), seed).run(900);
        assert!(rate > wanted * 95 / 100, "{rate} of {wanted} on {link:?}");
    }
}

#[test]
fn a_longer_route_is_not_taken_for_a_queue_for_long() {
    let mut swarm = Swarm::new(ServerConfig::default(), far(), 0);
    let (_, wanted) = swarm.run(30);
    swarm.sim.set_link(swarm.ann, far().rtt(ms(300)));
    swarm.run(90);
    let (_, rate) = swarm.run(300);
    assert!(rate > wanted * 95 / 100, "{rate} of {wanted}");
}

#[test]
fn little_is_sent_into_an_outage_and_all_again_after_it() {
    let mut swarm = Swarm::new(ServerConfig::default(), far(), 0);
    let (fresh, wanted) = swarm.run(30);
    swarm.sim.set_link(swarm.ann, cut());
    swarm.run(20);
    assert!(swarm.run(90).1 < wanted / 8);
    swarm.sim.set_link(swarm.ann, far());
    swarm.run(10);
    assert_eq!(swarm.run(30).0, fresh);
}

#[test]
fn a_link_without_a_queue_is_not_flooded() {
    let mut swarm = Swarm::new(ServerConfig::default(), far(), 0);
    let (_, wanted) = swarm.run(30);
    swarm.sim.set_links(swarm.ann, far().bandwidth(wanted as u32 / 8).queue(ms(0)), far());
    swarm.run(120);
    let (_, rate) = swarm.run(600);
    assert!(rate < wanted * 6 / 10, "{rate} of {wanted}");
}

#[test]
fn a_reliable_call_crosses_a_saturated_link_within_half_a_second() {
    let mut swarm = Swarm::new(ServerConfig::default(), far(), 0);
    let (_, wanted) = swarm.run(30);
    swarm.throttle(wanted / 4);
    swarm.run(90);
    assert!(u64::from(swarm.sim.server().stats(swarm.ann).unwrap().link.send_limit) < wanted / 2);
    for _ in 0..30 {
        swarm.sim.server_mut().with(swarm.motes[7], |mote, cx| mote.ring(cx)).unwrap();
        swarm.run(15);
        assert_eq!(log(&mut swarm.sim, swarm.ann), ["ring"]);
    }
}

#[test]
fn a_recorded_capacity_is_kept_to() {
    let mut swarm = Swarm::new(ServerConfig::default().adapt_to_congestion(false), far(), 0);
    let before = swarm.sim.client(swarm.ann).stats().bytes_received;
    swarm.sim.set_links(
        swarm.ann,
        Link::new().schedule(1500, [ms(10), ms(10), ms(100), ms(200)]),
        far(),
    );
    swarm.run(300);
    let received = swarm.sim.client(swarm.ann).stats().bytes_received - before;
    assert!((280_000..=305_000).contains(&received), "{received}");
}
