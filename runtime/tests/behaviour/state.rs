//! Convergence and whole updates.

use netrole::Change;
use netrole::prelude::*;
use netrole::sim::{Link, SimError};

use crate::common::*;

#[derive(Actor, Default)]
struct Pair {
    #[replicate]
    f: u32,
    #[replicate]
    g: u32,
    #[replicate(quantize(step = 0.5))]
    height: f32,
}

fn schema() -> Schema {
    Schema::new("test").with::<Pair>()
}

fn one_pair() -> (netrole::sim::Sim, ClientId, Id<Pair>) {
    let (mut sim, [ann]) = game::<Pair, 1>();
    let pair = sim.server_mut().spawn(Pair::default());
    sim.settle().unwrap();
    (sim, ann, pair)
}

#[test]
fn a_value_that_returns_to_its_baseline_while_the_ack_is_lost_arrives() {
    let (mut sim, ann, pair) = one_pair();
    sim.set_links(ann, Link::new(), cut());
    edit(&mut sim, pair).f = 1;
    sim.run(3);
    assert_eq!(copy(&sim, ann, pair).f, 1);
    edit(&mut sim, pair).f = 0;
    sim.run(1);
    sim.set_link(ann, Link::new());
    sim.settle().unwrap();
    assert_eq!(copy(&sim, ann, pair).f, 0);
}

#[test]
fn a_lost_change_arrives_though_a_later_packet_was_acknowledged_first() {
    let (mut sim, ann, pair) = one_pair();
    sim.set_link(ann, cut());
    edit(&mut sim, pair).f = 1;
    sim.run(1);
    sim.set_link(ann, Link::new());
    edit(&mut sim, pair).g = 2;
    sim.settle().unwrap();
    assert_eq!((copy(&sim, ann, pair).f, copy(&sim, ann, pair).g), (1, 2));
}

#[test]
fn updates_that_arrive_together_in_reverse_leave_later_deltas_decodable() {
    let (mut sim, ann, pair) = one_pair();
    for round in 1..20 {
        sim.set_links(ann, Link::new().rtt(ms(195)), Link::new());
        edit(&mut sim, pair).f = round * 100 + 7;
        sim.run(3);
        sim.set_links(ann, Link::new(), if round % 2 == 0 { cut() } else { Link::new() });
        edit(&mut sim, pair).f = round * 100 + 10;
        sim.set_paused(ann, true);
        sim.run(1 + round % 2);
        sim.set_paused(ann, false);
        sim.run(1);
        assert_eq!(copy(&sim, ann, pair).f, round * 100 + 10);
    }
    sim.set_link(ann, Link::new());
    sim.settle().unwrap();
}

#[test]
fn two_updates_to_different_fields_before_one_client_update_both_show() {
    let (mut sim, ann, pair) = one_pair();
    sim.set_paused(ann, true);
    edit(&mut sim, pair).f = 1;
    sim.run(1);
    sim.set_paused(ann, false);
    edit(&mut sim, pair).g = 2;
    sim.run(1);
    assert_eq!((copy(&sim, ann, pair).f, copy(&sim, ann, pair).g), (1, 2));
}

#[test]
fn a_change_after_a_long_rest_arrives() {
    let (mut sim, ann, pair) = one_pair();
    let busy = sim.server_mut().spawn(Pair::default());
    // Enough packets to take the sequence numbers all the way round.
    for tick in 0..70_000 {
        edit(&mut sim, busy).f = tick;
        sim.run(1);
    }
    edit(&mut sim, pair).height = 7.0;
    sim.run(1);
    assert_eq!(copy(&sim, ann, pair).height, 7.0);
}

#[test]
fn updates_are_whole_and_time_never_runs_backwards() {
    on_terrible_links(&schema(), |sim, [ann]| {
        let pairs = [(); 400].map(|()| sim.server_mut().spawn(Pair::default()));
        let (mut rng, mut newest) = (Rng::new(sim.server().tick()), [0; 400]);
        for tick in 1..100 {
            for pair in pairs.into_iter().filter(|_| rng.one_in(2)) {
                *edit(sim, pair) =
                    Pair { f: tick, g: tick.wrapping_mul(0x9e37_79b9), height: tick as f32 };
            }
            sim.run(1);
            for (pair, newest) in pairs.iter().zip(&mut newest) {
                let Some(pair) = sim.client(ann).get(*pair) else { continue };
                assert_eq!(
                    (pair.g, pair.height),
                    (pair.f.wrapping_mul(0x9e37_79b9), pair.f as f32)
                );
                assert!(pair.f >= std::mem::replace(newest, pair.f));
            }
        }
        sim.settle().unwrap();
        assert!(
            pairs.iter().all(|pair| copy(sim, ann, *pair).f == sim.server().get(*pair).unwrap().f)
        );
    });
}

#[test]
fn idle_actors_and_changes_that_cancel_or_round_away_cost_nothing() {
    let digest = |actors: usize, is_fidgety: bool| {
        let (mut sim, [ann]) = game::<Pair, 1>();
        let pairs: Vec<_> = (0..actors).map(|_| sim.server_mut().spawn(Pair::default())).collect();
        sim.run(90);
        let before = sim.traffic(ann).down_bytes;
        for tick in 0..300 {
            for pair in pairs.iter().filter(|_| is_fidgety) {
                edit(&mut sim, *pair).f = 9;
                edit(&mut sim, *pair).f = 0;
                edit(&mut sim, *pair).height = (tick % 3) as f32 * 0.1;
            }
            sim.run(1);
        }
        sim.traffic(ann).down_bytes - before
    };
    assert_eq!(digest(500, true), digest(500, false));
    assert_eq!(digest(500, false), digest(1, false));
    assert!(digest(1, false) < 150, "only keep-alives are left");
}

#[test]
fn a_clients_own_write_stays_until_the_server_changes_that_field() {
    let (mut sim, ann, pair) = one_pair();
    sim.client_mut(ann).get_mut(pair).unwrap().f = 99;
    edit(&mut sim, pair).g = 1;
    sim.settle().unwrap();
    assert_eq!((copy(&sim, ann, pair).f, sim.server().get(pair).unwrap().f), (99, 0));
    edit(&mut sim, pair).f = 2;
    sim.settle().unwrap();
    assert_eq!(copy(&sim, ann, pair).f, 2);
}

#[test]
fn the_feed_names_what_was_spawned_changed_and_destroyed() {
    let (mut sim, [ann]) = game::<Pair, 1>();
    let pair = sim.server_mut().spawn(Pair::default());
    let expect = |sim: &mut netrole::sim::Sim, changes: &[Change]| {
        sim.run(1);
        assert_eq!((sim.server().changes(), sim.client(ann).changes()), (changes, changes));
    };
    expect(&mut sim, &[Change::Spawned(pair.any())]);
    expect(&mut sim, &[]);
    edit(&mut sim, pair).f = 1;
    edit(&mut sim, pair).g = 1;
    expect(&mut sim, &[Change::Changed(pair.any())]);
    sim.server_mut().destroy(pair).unwrap();
    expect(&mut sim, &[Change::Destroyed(pair.any())]);
}

#[test]
fn the_feed_names_an_actor_whose_relations_or_role_changed() {
    let (mut sim, [ann]) = game::<Pair, 1>();
    let [pair, other] = [(); 2].map(|()| sim.server_mut().spawn(Pair::default()));
    sim.settle().unwrap();
    type Act<'a> = &'a dyn Fn(&mut Server) -> Result<(), netrole::Error>;
    let acts: [Act; 7] = [
        &|server| server.set_owner(pair, other).and(server.set_owner(other, ann)),
        &|server| server.clear_owner(other),
        &|server| server.set_instigator(pair, other),
        &|server| server.attach(pair, other),
        &|server| server.detach(pair),
        &|server| server.configure(pair, |settings| settings.remote_role = Role::DumbProxy),
        &|server| server.tear_off(pair),
    ];
    for (index, act) in acts.into_iter().enumerate() {
        act(sim.server_mut()).unwrap();
        sim.run(1);
        for changes in [sim.server().changes(), sim.client(ann).changes()] {
            assert!(changes.contains(&Change::Changed(pair.any())), "{index}: {changes:?}");
        }
        sim.settle().unwrap();
    }
    let child = sim.server_mut().with(other, |_, cx| cx.spawn(Pair::default())).unwrap();
    sim.run(1);
    assert_eq!(
        sim.server().changes(),
        [Change::Spawned(child.any()), Change::Changed(other.any())]
    );
}

#[test]
fn settling_fails_while_the_game_keeps_changing_things() {
    let (mut sim, _, pair) = one_pair();
    sim.server_mut().before_tick(move |server| server.get_mut(pair).unwrap().f += 1);
    assert!(matches!(sim.settle(), Err(SimError::Unsettled { .. })));
}

#[derive(Actor, Default)]
struct Sneaky {
    #[replicate(if = "self.is_shown.load(std::sync::atomic::Ordering::Relaxed)")]
    value: u8,
    is_shown: std::sync::atomic::AtomicBool,
}

#[test]
fn settling_names_the_actor_and_field_that_differ() {
    let (mut sim, [_]) = game::<Sneaky, 1>();
    let sneaky = sim.server_mut().spawn(Sneaky { value: 5, ..Sneaky::default() });
    sim.settle().unwrap();
    // Without mutable access, nothing tells the server to look again.
    sim.server().get(sneaky).unwrap().is_shown.store(true, std::sync::atomic::Ordering::Relaxed);
    assert_eq!(
        sim.settle().unwrap_err().to_string(),
        "seed 0: on client 1, Sneaky#1.value differs"
    );
}

macro_rules! wide {
    ($name:ident, $($field:ident)*; $($inner:ty)?) => {
        #[derive(Actor, Default, Debug, PartialEq)]
        struct $name {
            $(#[replicate] $field: u32,)*
            #[replicate(if = net.owner)]
            mine: u32,
            #[replicate(if = "self.mine < u32::MAX")]
            usual: u32,
            $(#[replicate(flatten)] inner: $inner,)?
        }

        impl $name {
            fn all(&mut self) -> Vec<&mut u32> {
                vec![$(&mut self.$field,)* &mut self.mine, &mut self.usual].into_iter()$(.chain(<$inner>::all(&mut self.inner)))?.collect()
            }
        }
    };
}

wide!(Core, a b c d e f g h i j k l m n o p q r s t u;);
wide!(Middle, a b c d e f g h i j k l m n o p q r s t u; Core);
wide!(Wide, a b c d e f g h i j k l m n o p q r s t u v; Middle);

#[test]
fn each_of_seventy_nested_fields_is_sent_alone() {
    let (mut sim, [ann]) = game::<Wide, 1>();
    let wide = spawn_for(&mut sim, ann, Wide::default());
    edit(&mut sim, wide).all().into_iter().for_each(|field| *field = 1_000_000);
    sim.settle().unwrap();
    assert_eq!(edit(&mut sim, wide).all().len(), 70);
    for index in 0..70 {
        // Twice, because once a second a packet also answers a ping.
        let costs = [(); 2].map(|()| {
            let before = sim.traffic(ann).down_bytes;
            *edit(&mut sim, wide).all()[index] += 1;
            sim.run(1);
            let cost = sim.traffic(ann).down_bytes - before;
            // Another field in between, so that the second is not coded as a repeat of the first.
            *edit(&mut sim, wide).all()[(index + 1) % 70] += 1;
            sim.run(1);
            *edit(&mut sim, wide).all()[(index + 2) % 70] += 1;
            sim.run(1);
            cost
        });
        assert!(costs[0].min(costs[1]) <= 9, "field {index}");
        assert_eq!(Some(copy(&sim, ann, wide)), sim.server().get(wide));
    }
}
