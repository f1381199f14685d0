//! `send_together`.

use netrole::prelude::*;
use netrole::replay::Replay;
use netrole::sim::{Link, Sim};

use crate::common::*;

#[derive(Actor, Default)]
#[actor(cull_distance = 50)]
struct Purse {
    #[replicate(location)]
    at: [f32; 2],
    #[replicate]
    coins: u32,
    /// As many as `coins`, if it is a ledger. They do not fit a packet.
    #[replicate(max_len = 100_000)]
    receipts: Vec<u64>,
}

#[derive(Actor, Default)]
#[actor(priority = 50)]
struct Noise {
    #[replicate]
    value: u64,
}

fn schema() -> Schema {
    Schema::new("market").with::<Purse>().with::<Noise>()
}

const TOTAL: u32 = 1000;

/// The coins in all purses, or `None` if the client lacks one.
fn total(client: &Client, purses: &[Id<Purse>]) -> Option<u32> {
    let worth = |purse: &Purse| {
        if purse.receipts.is_empty() { purse.coins } else { purse.receipts.len() as u32 - 400 }
    };
    purses.iter().map(|id| client.get(*id).map(worth)).sum()
}

fn pay(sim: &mut Sim, rng: &mut Rng, purses: &[Id<Purse>], is_together: bool) {
    let [from, to] = [(); 2].map(|()| rng.pick(purses.iter().copied()).unwrap());
    let amount = sim.server().get(from).unwrap().coins.min(1 + rng.below(9) as u32) as i32;
    for (id, change) in [(from, -amount), (to, amount)] {
        let purse = edit(sim, id);
        purse.coins = purse.coins.strict_add_signed(change);
        if !purse.receipts.is_empty() {
            purse.receipts.resize(purse.coins as usize + 400, u64::MAX / 3);
        }
    }
    if is_together {
        sim.server_mut().send_together([from, to]).unwrap();
    }
}

/// The ticks in which a client saw coins made or lost, and those in which it saw any move.
fn trade(seed: u64, config: ClientConfig, is_together: bool) -> (u32, u32) {
    let (mut sim, []) = game_with(&schema(), ServerConfig::default(), Link::new(), seed);
    let (ann, mut rng) = (sim.connect_with(terrible(), config).unwrap(), Rng::new(seed));
    let purse = |receipts| Purse { coins: TOTAL / 4, receipts, ..Purse::default() };
    sim.client_mut(ann).place(1, purse(Vec::new())).unwrap();
    let purses = [
        sim.server_mut().place(1, purse(Vec::new())).unwrap(),
        spawn_for(&mut sim, ann, purse(Vec::new())),
        sim.server_mut().spawn(purse(Vec::new())),
        sim.server_mut().spawn(purse(vec![u64::MAX / 3; 650])),
    ];
    sim.server_mut().set_viewer(ann, purses[1]).unwrap();
    sim.server_mut().configure(purses[2], |settings| settings.update_rate = Some(2.0)).unwrap();
    let noises = [(); 20].map(|()| sim.server_mut().spawn(Noise::default()));
    sim.settle().unwrap();
    let (mut torn, mut moved, mut last) = (0, 0, 0);
    for _ in 0..900 {
        if rng.one_in(25) {
            pay(&mut sim, &mut rng, &purses, is_together);
        }
        for noise in noises {
            edit(&mut sim, noise).value = rng.below(1 << 30) as u64;
        }
        sim.run(1);
        torn += u32::from(total(sim.client(ann), &purses) != Some(TOTAL));
        let coins = copy(&sim, ann, purses[1]).coins;
        moved += u32::from(std::mem::replace(&mut last, coins) != coins);
    }
    sim.settle().unwrap();
    (torn, moved)
}

#[test]
fn coins_are_never_in_two_purses_or_in_none_under_loss_and_a_short_budget() {
    for config in [ClientConfig::default(), ClientConfig::default().bandwidth(1500)] {
        assert!(trade(0, config.clone(), false).0 > 20);
        for seed in seeds(8) {
            let (torn, moved) = trade(seed, config.clone(), true);
            assert!(torn == 0 && moved > 4, "{torn} {moved}");
        }
    }
}

#[test]
fn a_pickup_goes_in_the_update_that_fills_the_bag() {
    on_terrible_links(&schema(), |sim, [ann]| {
        let bag = spawn_for(sim, ann, Purse::default());
        sim.server_mut().set_viewer(ann, bag).unwrap();
        let pickups =
            [(); 10].map(|()| sim.server_mut().spawn(Purse { coins: 1, ..Purse::default() }));
        sim.settle().unwrap();
        for pickup in pickups {
            edit(sim, bag).coins += 1;
            sim.server_mut().send_together([bag, pickup]).unwrap();
            sim.server_mut().destroy(pickup).unwrap();
            for _ in 0..15 {
                sim.run(1);
                assert_eq!(
                    sim.client(ann).iter::<Purse>().map(|(_, it)| it.coins).sum::<u32>(),
                    10
                );
            }
        }
        sim.settle().unwrap();
    });
}

#[test]
fn a_placed_pickup_does_not_go_with_another_set_whose_member_closes_just_after() {
    on_terrible_links(&schema(), |sim, [ann]| {
        let bag = spawn_for(sim, ann, Purse { receipts: vec![0; 400], ..Purse::default() });
        sim.server_mut().set_viewer(ann, bag).unwrap();
        for round in 0..10 {
            let [pickup, one, other] = [0, 1, 2].map(|key| {
                sim.client_mut(ann).place(3 * round + key, Purse::default()).unwrap();
                sim.server_mut().place(3 * round + key, Purse::default()).unwrap()
            });
            sim.settle().unwrap();
            let receipts = (1..2000).map(|it| u64::MAX / (it + u64::from(round))).collect();
            *edit(sim, bag) = Purse { coins: round + 1, receipts, ..Purse::default() };
            sim.server_mut().send_together([bag, pickup]).unwrap();
            sim.server_mut().send_together([one, other]).unwrap();
            sim.server_mut().destroy(pickup).unwrap();
            sim.run(1);
            sim.server_mut().unload(one).unwrap();
            for _ in 0..60 {
                sim.run(1);
                let is_paid = copy(sim, ann, bag).coins > round;
                assert_eq!(sim.client(ann).contains(pickup), !is_paid);
            }
        }
    });
}

#[test]
fn a_client_waits_for_no_actor_that_it_lacks_or_loses_and_a_late_joiner_for_none() {
    on_terrible_links(&schema(), |sim, [ann]| {
        let purses = [0.0, 10.0, 500.0]
            .map(|x| sim.server_mut().spawn(Purse { at: [x, 0.0], ..Purse::default() }));
        sim.server_mut().set_viewer(ann, purses[0]).unwrap();
        sim.settle().unwrap();
        for id in purses {
            edit(sim, id).coins = 5;
        }
        sim.server_mut().send_together(purses).unwrap();
        sim.server_mut().override_relevancy(ann, purses[1], Some(false)).unwrap();
        sim.settle().unwrap();
        let bob = sim.connect(terrible()).unwrap();
        sim.server_mut().set_viewer(bob, purses[2]).unwrap();
        sim.settle().unwrap();
        assert_eq!([copy(sim, ann, purses[0]).coins, copy(sim, bob, purses[2]).coins], [5, 5]);
        sim.server_mut().destroy(purses[1]).unwrap();
        assert_eq!(
            sim.server_mut().send_together(purses),
            Err(netrole::Error::NoSuchActor(purses[1].any()))
        );
    });
}

#[test]
fn a_replay_has_them_together_after_any_seek() {
    let (mut sim, []) = game_with(&schema(), ServerConfig::default(), Link::new(), 0);
    let (tapes, mut rng) = ([Tape::default(), Tape::default()], Rng::new(0));
    let ann = sim.dial(terrible(), ClientConfig::default());
    sim.client_mut(ann).record(tapes[0].clone()).unwrap();
    sim.server_mut().record(tapes[1].clone()).unwrap();
    let purses =
        [(); 4].map(|()| sim.server_mut().spawn(Purse { coins: TOTAL / 4, ..Purse::default() }));
    let noises = [(); 40].map(|()| sim.server_mut().spawn(Noise::default()));
    sim.settle().unwrap();
    sim.server_mut().set_viewer(ann, purses[0]).unwrap();
    sim.settle().unwrap();
    let start = sim.elapsed();
    for _ in 0..1800 {
        if rng.one_in(20) {
            pay(&mut sim, &mut rng, &purses, true);
        }
        for noise in noises {
            edit(&mut sim, noise).value = rng.below(1 << 30) as u64;
        }
        sim.run(1);
    }
    sim.settle().unwrap();
    let coins = |client: &Client| purses.map(|id| client.get(id).unwrap().coins);
    for tape in tapes {
        let mut playback = Replay::from_bytes(tape.bytes())
            .unwrap()
            .play(&schema(), ClientConfig::default(), |_| ())
            .unwrap();
        for second in [50, 5, 33, 58, 21] {
            playback.seek(start + ms(1000 * second));
            for _ in 0..60 {
                playback.update(ms(33));
                assert_eq!(total(playback.client(), &purses), Some(TOTAL));
            }
        }
        playback.seek(sim.elapsed());
        assert_eq!(coins(playback.client()), coins(sim.client(ann)));
    }
}

#[test]
fn sets_that_come_faster_than_their_large_fields_can_go_are_still_shown() {
    for loss in [0.0, 0.02] {
        let link = Link::new().rtt(ms(150)).loss(loss);
        let (mut sim, [ann]) = game_with(&schema(), ServerConfig::default(), link, 1);
        sim.client_mut(ann).set_bandwidth(30_000);
        let [ledger, purse] = [(); 2].map(|()| sim.server_mut().spawn(Purse::default()));
        sim.server_mut().set_viewer(ann, purse).unwrap();
        sim.settle().unwrap();
        let (mut rng, mut most_behind) = (Rng::new(1), 0);
        for trade in 1..=60 {
            edit(&mut sim, purse).coins = trade;
            edit(&mut sim, ledger).coins = trade;
            edit(&mut sim, ledger).receipts =
                (0..3000).map(|_| (rng.below(1 << 31) as u64) << 30).collect();
            sim.server_mut().send_together([ledger, purse]).unwrap();
            sim.run(15);
            let [a, b] = [ledger, purse].map(|id| copy(&sim, ann, id).coins);
            assert_eq!(a, b);
            most_behind = most_behind.max(trade - b);
        }
        // One ledger takes two or three trades' time to arrive.
        assert!(most_behind <= 10, "{most_behind}");
    }
}

#[derive(Actor, Default)]
#[actor(predicted)]
struct Raft(#[replicate(predict)] u32);

#[methods]
impl Raft {
    #[on(tick)]
    fn drift(&mut self, _: &mut Cx<Self>) {
        self.0 += 1;
    }
}

#[test]
fn a_predicted_actor_that_waits_for_its_set_is_not_taken_to_have_stopped() {
    for seed in 0..200 {
        let link = Link::new().rtt(ms(150)).loss(0.25);
        let (mut sim, [ann]) =
            game_with(&schema().with::<Raft>(), ServerConfig::default(), link, seed);
        let (raft, purse) =
            (sim.server_mut().spawn(Raft(0)), sim.server_mut().spawn(Purse::default()));
        sim.server_mut().set_viewer(ann, purse).unwrap();
        sim.run(120);
        sim.server_mut().send_together([raft.any(), purse.any()]).unwrap();
        let places = [(); 40].map(|()| (sim.run(1), copy(&sim, ann, raft).0).1);
        assert!(places.is_sorted(), "{seed}: {places:?}");
    }
}
