//! The send rate follows the link.

use std::collections::VecDeque;
use std::time::Duration;

use netrole::Download;
use netrole::prelude::*;
use netrole::sim::{Link, Sim};

use crate::common::*;

/// About 36 kB/s in all.
const MOTES: usize = 120;
/// The tick of a mote that is never updated.
const AGELESS: u64 = u64::MAX;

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

    #[rpc(server, unreliable)]
    fn upload(&mut self, _cx: &mut Authority<Self>, _bytes: Vec<u8>) {}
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
        let mut swarm = Self::joined(config, link, seed);
        swarm.run(90);
        swarm
    }

    fn joined(config: ServerConfig, link: Link, seed: u64) -> Self {
        let (mut sim, [ann]) = game_with(&Schema::new("test").with::<Mote>(), config, link, seed);
        let motes = (0..MOTES).map(|_| sim.server_mut().spawn(Mote::default())).collect();
        sim.settle().unwrap();
        Self { sim, ann, motes, rng: Rng::new(seed) }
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
                .filter(|(_, mote)| mote.tick != AGELESS)
                .map(|(_, mote)| tick - mote.tick)
                .fold(oldest, u64::max);
        }
        (oldest * 1000 / 30, (self.sim.traffic(self.ann).down_bytes - before) * 30 / ticks)
    }

    /// [`Self::run`] with a client that updates after each of `frames` ticks in turn. The age is
    /// the one that it sees after an update.
    fn run_in_frames(&mut self, ticks: u64, frames: &[u64]) -> (u64, u64) {
        let before = self.sim.traffic(self.ann).down_bytes;
        let mut oldest = 0;
        let mut elapsed = 0;
        for frame in frames.iter().cycle() {
            self.sim.set_paused(self.ann, true);
            for _ in 1..*frame {
                self.run(1);
            }
            self.sim.set_paused(self.ann, false);
            oldest = oldest.max(self.run(1).0);
            elapsed += frame;
            if elapsed >= ticks {
                break;
            }
        }
        (oldest, (self.sim.traffic(self.ann).down_bytes - before) * 30 / elapsed)
    }

    /// The greatest age in each of so many ticks, sorted.
    fn ages(&mut self, ticks: u64) -> Vec<u64> {
        let mut ages: Vec<_> = (0..ticks).map(|_| self.run(1).0).collect();
        ages.sort_unstable();
        ages
    }

    /// A link that is out for so many milliseconds from now, and then carries `bytes_per_second`.
    fn out_from_now(&self, length: u64, bytes_per_second: u64) -> Link {
        varying(&[(self.sim.elapsed().as_millis() as u64 + length, 0), (20_000, bytes_per_second)])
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

/// Carries so many bytes a second for so many milliseconds, in turn.
fn varying(periods: &[(u64, u64)]) -> Link {
    let mut moments = Vec::new();
    let mut start = Duration::ZERO;
    for (length, bytes_per_second) in periods {
        let count = (length * bytes_per_second / 500_000) as u32;
        moments.extend((1..=count).map(|index| start + ms(*length) * index / count));
        start += ms(*length);
    }
    far().schedule(500, moments)
}

/// Out for a second in every five, and otherwise ten times as wide as the game.
fn stalling() -> Link {
    varying(&[(1000, 0), (4000, 360_000)])
}

#[test]
fn where_stalls_end_at_full_speed_adapting_costs_no_freshness_after_the_first_few() {
    // Holds packets for up to 700 ms and lets them go together, whatever is sent.
    let delays = (0..400).map(|index| Some(ms(700_u64.saturating_sub(10 * index))));
    let spiking = far().trace(ms(10), delays);
    for (name, down, up) in [
        ("outages of state", stalling(), far()),
        ("outages of acknowledgements", far(), stalling()),
        ("delay spikes", spiking.clone(), spiking),
    ] {
        let [adapting, fixed] = [true, false].map(|adapts| {
            let config = ServerConfig::default().adapt_to_congestion(adapts);
            let mut swarm = Swarm::new(config, far(), 0);
            swarm.sim.set_links(swarm.ann, down.clone(), up.clone());
            swarm.run(450);
            let ages = swarm.ages(600);
            [300, 540, 594, 599].map(|rank| ages[rank])
        });
        let is_as_fresh = adapting.iter().zip(fixed).all(|(age, fixed)| *age <= fixed);
        assert!(is_as_fresh, "{name}: {adapting:?} against {fixed:?}");
    }
}

#[test]
fn a_first_short_stall_of_acknowledgements_costs_a_few_ticks_even_in_a_game_just_begun() {
    for ticks_played in [10, 150] {
        let mut swarm = Swarm::joined(ServerConfig::default(), far(), 0);
        swarm.run(ticks_played);
        let (fresh, _) = swarm.run(5);
        let stall = swarm.out_from_now(900, 360_000);
        swarm.sim.set_links(swarm.ann, far(), stall);
        let (age, _) = swarm.run(60);
        assert!(fresh < age && age <= fresh + 170, "{age} ms against {fresh} at {ticks_played}");
    }
}

#[test]
fn a_first_stall_after_a_burst_is_not_sent_a_share_of_the_burst() {
    for pause in [0, 6, 15] {
        let mut swarm = Swarm::new(ServerConfig::default(), far(), 0);
        let (_, wanted) = swarm.run(30);
        for _ in 0..6000 {
            let noise = swarm.rng.bytes(6).try_into().unwrap();
            swarm.sim.server_mut().spawn(Mote { tick: 0, noise });
        }
        swarm.ages(pause);
        let stall = swarm.out_from_now(1500, 8000);
        swarm.sim.set_links(swarm.ann, stall, far());
        swarm.run(9);
        let (_, rate) = swarm.run(21);
        assert!(rate < wanted * 4 / 10, "{rate} of {wanted}, {pause} ticks after the burst");
    }
}

#[test]
fn no_actor_starves_where_a_short_queue_drops_the_end_of_every_send() {
    for (bandwidth, queue) in [(20_000, 0), (20_000, 30), (28_000, 0), (28_000, 30)] {
        for spawns_per_tick in [0, 1] {
            let mut swarm = Swarm::new(ServerConfig::default(), far(), 0);
            swarm.sim.set_links(swarm.ann, far().bandwidth(bandwidth).queue(ms(queue)), far());
            let mut sparks = VecDeque::new();
            for _ in 0..600 {
                let server = swarm.sim.server_mut();
                let spark = |_| server.spawn(Mote { tick: AGELESS, ..Mote::default() });
                sparks.extend((0..spawns_per_tick).map(spark));
                if sparks.len() > 3 {
                    server.destroy(sparks.pop_front().unwrap()).unwrap();
                }
                let (age, _) = swarm.run(1);
                assert!(age < 1000, "{age} ms at {bandwidth} B/s behind {queue} ms");
            }
        }
    }
}

/// The swarm, with a file that never ends.
struct Downloading {
    swarm: Swarm,
    download: Download,
}

impl Downloading {
    fn new(bytes_per_second: u64) -> Self {
        let mut swarm = Swarm::new(ServerConfig::default(), far(), 0);
        swarm.throttle(bytes_per_second);
        let size = 1_000_000_000;
        swarm.sim.server_mut().send_file(swarm.ann, "level", size, std::io::repeat(7)).unwrap();
        swarm.run(15);
        let download = swarm.sim.client_mut(swarm.ann).drain_downloads().next().unwrap();
        Self { swarm, download }
    }

    /// Returns the greatest age and the lowest limit.
    fn run(&mut self, ticks: u64) -> (u64, u32) {
        (0..ticks).fold((0, u32::MAX), |(oldest, lowest), _| {
            while self.download.next_chunk().is_some() {}
            let (age, _) = self.swarm.run(1);
            let limit = self.swarm.sim.server().stats(self.swarm.ann).unwrap().link.send_limit;
            (oldest.max(age), lowest.min(limit))
        })
    }
}

#[test]
fn a_download_on_a_steady_link_does_not_lower_the_games_rate() {
    let (_, limit) = Downloading::new(300_000).run(900);
    assert_eq!(limit, 250_000);
}

#[test]
fn a_download_does_not_keep_the_game_from_adapting() {
    for queue in [20_000, 250] {
        let mut game = Downloading::new(300_000);
        game.run(150);
        game.swarm.sim.set_links(game.swarm.ann, far().bandwidth(20_000).queue(ms(queue)), far());
        let [at_first, later] = [450, 450].map(|ticks| game.run(ticks).0);
        assert!(at_first < 4000 && later < 1000, "{at_first} ms and then {later}, behind {queue}");
    }
}

#[test]
fn a_link_that_used_to_recover_is_still_adapted_to_when_it_stays_narrow() {
    let mut swarm = Swarm::new(ServerConfig::default(), far(), 0);
    let (_, wanted) = swarm.run(30);
    swarm.sim.set_links(swarm.ann, stalling(), far());
    swarm.run(450);
    swarm.throttle(wanted / 2);
    let (at_first, _) = swarm.run(150);
    let (later, rate) = swarm.run(300);
    assert!(at_first < 1200 && later <= 400, "{at_first} ms, and then {later}");
    assert!(rate > wanted * 4 / 10, "{rate} of {wanted}");
}

#[test]
fn what_is_sent_into_an_outage_is_bounded_on_a_link_that_used_to_recover() {
    let mut swarm = Swarm::new(ServerConfig::default(), far(), 0);
    let (_, wanted) = swarm.run(30);
    swarm.sim.set_links(swarm.ann, stalling(), far());
    swarm.run(450);
    swarm.sim.set_link(swarm.ann, cut());
    let (_, rate) = swarm.run(180);
    assert!(6 * rate < wanted * 7 / 2, "{rate} of {wanted}");
    assert!(swarm.run(60).1 < wanted / 8);
}

#[test]
fn a_narrow_link_is_not_left_with_a_backlog_by_its_outages() {
    let mut swarm = Swarm::new(ServerConfig::default(), far(), 0);
    swarm.sim.set_links(swarm.ann, varying(&[(2000, 0), (8000, 18_000)]), far());
    swarm.run(300);
    let ages = swarm.ages(900);
    // The outages alone take a fifth of the time.
    assert!(ages[630] < 600 && ages[899] < 2700, "{} and {} ms", ages[630], ages[899]);
}

#[test]
fn a_narrow_link_that_delivers_in_bursts_is_adapted_to() {
    let mut swarm = Swarm::new(ServerConfig::default(), far(), 0);
    swarm.sim.set_links(swarm.ann, varying(&[(180, 0), (20, 175_000)]), far());
    swarm.run(300);
    let (age, _) = swarm.run(600);
    assert!(age < 1500, "{age} ms");
}

/// In ticks: 10, 5, 2 and 1 updates a second, uneven frames, and a hitch every two seconds.
const SLOW_FRAMES: [&[u64]; 6] = [&[3], &[6], &[15], &[30], &[1, 9, 2, 20, 1, 1, 5], &HITCH];
const HITCH: [u64; 46] = {
    let mut frames = [1; 46];
    frames[0] = 15;
    frames
};

#[test]
fn a_slow_client_is_not_taken_for_congestion() {
    for frames in SLOW_FRAMES {
        let mut swarm = Swarm::new(ServerConfig::default(), far(), 0);
        let (fresh, wanted) = swarm.run(30);
        swarm.run_in_frames(90, frames);
        let (age, rate) = swarm.run_in_frames(600, frames);
        assert!(age <= fresh && rate >= wanted * 98 / 100, "{age} ms at {rate} with {frames:?}");
    }
}

#[test]
fn a_client_at_five_frames_is_not_taken_for_congestion_by_a_fast_server() {
    let [slow, fast] = [26, 4].map(|frame| {
        let config = ServerConfig::default().tick_rate(128);
        Swarm::new(config, Link::new(), 0).run_in_frames(128 * 10, &[frame]).1
    });
    assert!(slow * 100 > fast * 95, "{slow} against {fast}");
}

#[test]
fn a_slow_client_on_a_narrow_link_is_adapted_to() {
    for frames in SLOW_FRAMES {
        let mut swarm = Swarm::new(ServerConfig::default(), far(), 0);
        let (_, wanted) = swarm.run(30);
        swarm.run_in_frames(90, frames);
        swarm.throttle(wanted / 2);
        swarm.run_in_frames(300, frames);
        let (age, rate) = swarm.run_in_frames(900, frames);
        assert!(age < 1000 && rate > wanted * 35 / 100, "{age} ms at {rate} with {frames:?}");
    }
}

#[test]
fn a_slow_server_is_not_taken_for_congestion() {
    for rate in [10, 5, 2, 1] {
        let config = ServerConfig::default;
        for (config, update_every) in
            [(config().tick_rate(rate), 1), (config().send_rate(rate), 1), (config(), 30 / rate)]
        {
            let schema = Schema::new("test").with::<Mote>();
            let (mut sim, [ann]) = game_with(&schema, config, far(), 0);
            let id = spawn_for(&mut sim, ann, Mote::default());
            sim.settle().unwrap();
            let unlimited = sim.client(ann).stats().send_limit;
            for frame in 0..600 / update_every {
                let upload = |mote: &mut Mote, cx: &mut Cx<Mote>| mote.upload(cx, vec![7; 600]);
                sim.client_mut(ann).with(id, upload).unwrap();
                sim.run_frame(Duration::from_secs(update_every.into()) / 30);
                if frame * update_every > 150 {
                    let limit = sim.client(ann).stats().send_limit;
                    assert_eq!(limit, unlimited, "{rate} a second, in frame {frame}");
                }
            }
        }
    }
}

#[test]
fn the_rate_recovers_on_a_route_that_has_become_longer_and_jittery() {
    for (round_trip, jitter) in [(300, 60), (300, 100), (600, 150), (1000, 300)] {
        for seed in seeds(6) {
            let mut swarm = Swarm::new(ServerConfig::default(), Link::new().rtt(ms(40)), seed);
            let (_, wanted) = swarm.run(30);
            swarm.sim.set_link(swarm.ann, Link::new().rtt(ms(round_trip)).jitter(ms(jitter)));
            swarm.run(60 + round_trip * 3 / 4);
            for _ in 0..5 {
                let (_, rate) = swarm.run(90);
                assert!(rate * 10 > wanted * 8, "{rate} of {wanted} at {round_trip} ms");
            }
        }
    }
}

#[test]
fn a_deep_queue_that_drains_slowly_is_not_taken_for_a_longer_route() {
    for (seed, jitter) in seeds(6).zip([0, 30].into_iter().cycle()) {
        let mut swarm = Swarm::new(ServerConfig::default(), far(), seed);
        swarm.sim.set_links(swarm.ann, far().bandwidth(3500).jitter(ms(jitter)), far());
        swarm.run(1500);
        let (age, _) = swarm.run(300);
        assert!(age < 2000, "{age} ms");
    }
}
