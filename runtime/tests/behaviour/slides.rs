//! A large change to a large collection costs what changed, however far the rest has moved.

use std::collections::{BTreeMap, HashSet, VecDeque};

use netrole::prelude::*;
use netrole::sim::Link;

use crate::common::*;

const LEN: usize = 10_000;
/// For the headers of packets and edits.
const SLACK_BYTES: usize = 100;

#[derive(Actor, Clone, Default, PartialEq)]
struct Table {
    #[replicate]
    list: Vec<u32>,
    #[replicate]
    queue: VecDeque<u32>,
    #[replicate]
    map: BTreeMap<u32, u32>,
    #[replicate]
    set: HashSet<u32>,
    #[replicate]
    flags: Vec<bool>,
    #[replicate]
    lines: VecDeque<String>,
}

fn noise(rng: &mut Rng, len: usize, limit: usize) -> Vec<u32> {
    (0..len).map(|_| rng.below(limit) as u32).collect()
}

fn list(values: &[u32]) -> Table {
    Table { list: values.to_vec(), ..Table::default() }
}

/// The bytes that turn a client's `old` into `new`.
fn delta_bytes(old: Table, new: Table) -> usize {
    let config = ServerConfig::default().bandwidth(10_000_000);
    let (mut sim, [ann]) = game_with(&Schema::new("test").with::<Table>(), config, Link::new(), 0);
    let id = sim.server_mut().spawn(old);
    sim.settle().unwrap();
    let bytes = cost(&mut sim, ann, |sim| *edit(sim, id) = new.clone());
    assert!(*copy(&sim, ann, id) == new);
    bytes as usize
}

#[track_caller]
fn assert_costs(what: &str, old: Table, new: Table, most_bytes: usize) {
    let bytes = delta_bytes(old, new);
    println!("{what}: {bytes} bytes");
    assert!(bytes <= most_bytes + SLACK_BYTES, "{what} took {bytes} bytes");
}

#[test]
fn a_sliding_window_costs_what_slid() {
    type Fill = fn(&mut Table, u32, u32);
    let kinds: [(&str, usize, Fill); 6] = [
        ("list", 6, |table, _, value| table.list.push(value)),
        ("queue", 6, |table, _, value| table.queue.push_back(value)),
        ("map", 9, |table, key, value| _ = table.map.insert(key, value)),
        ("set", 4, |table, key, _| _ = table.set.insert(key)),
        ("flags", 1, |table, _, value| table.flags.push(value % 2 == 0)),
        ("lines", 20, |table, _, value| table.lines.push_back(format!("line {value}"))),
    ];
    let values = noise(&mut Rng::new(1), 2 * LEN, 1 << 31);
    for (name, bytes_each, fill) in kinds {
        let window = |start: usize| {
            let mut table = Table::default();
            for (key, value) in (0..).zip(&values).skip(start).take(LEN) {
                fill(&mut table, key, *value);
            }
            table
        };
        for step in [1, 64, 65, 1000, 6000] {
            let most = step * bytes_each;
            assert_costs(&format!("{name} on by {step}"), window(0), window(step), most);
            assert_costs(&format!("{name} back by {step}"), window(step), window(0), most);
        }
    }
}

#[test]
fn a_list_whose_values_repeat_slides_as_cheaply() {
    let mut rng = Rng::new(2);
    let indices = || 0..2 * LEN as u32;
    let patterns: [(&str, Vec<u32>); 5] = [
        ("four values", noise(&mut rng, 2 * LEN, 4)),
        ("mostly zero", indices().map(|_| u32::from(rng.one_in(30))).collect()),
        ("long runs", indices().map(|index| index / 50).collect()),
        ("a short cycle", indices().map(|index| index % 7).collect()),
        ("a long cycle", indices().map(|index| index % 1000).collect()),
    ];
    for (name, values) in patterns {
        for step in [3, 65, 333] {
            let (old, new) = (list(&values[..LEN]), list(&values[step..][..LEN]));
            assert_costs(&format!("{name} by {step}"), old, new, 3 * step);
        }
    }
}

#[test]
fn several_large_edits_at_once_cost_what_they_add() {
    for seed in seeds(12) {
        let mut rng = Rng::new(seed);
        let limit = rng.pick([3, 256, 1 << 31]).unwrap();
        let old = noise(&mut rng, LEN, limit);
        let (mut new, mut added) = (old.clone(), 0);
        for _ in 0..8 {
            let (start, removed) = (rng.below(new.len() - 500), rng.below(500));
            let count = rng.below(200);
            new.splice(start..start + removed, noise(&mut rng, count, limit));
            added += count;
        }
        let bytes_each = if limit > 256 { 7 } else { 3 };
        assert_costs(&format!("{added} below {limit}"), list(&old), list(&new), added * bytes_each);
    }
}

#[test]
fn a_slide_is_found_among_changed_elements() {
    let values = noise(&mut Rng::new(3), LEN + 100, 1 << 31);
    for gap in [2, 3, 10, 100] {
        let mut new = values[100..].to_vec();
        new.iter_mut().step_by(gap).for_each(|value| *value += 1);
        let most = 100 * 6 + LEN / gap * 4;
        assert_costs(&format!("one in {gap}"), list(&values[..LEN]), list(&new), most);
    }
}

#[test]
fn a_moved_block_costs_the_block() {
    let old = noise(&mut Rng::new(4), LEN, 1 << 31);
    for turn in [200, LEN - 200] {
        let mut new = old.clone();
        new.rotate_left(turn);
        assert_costs(&format!("a turn by {turn}"), list(&old), list(&new), 200 * 6);
    }
}

/// Many of the new values are somewhere in the old list, and each is still nearest to its own.
#[test]
fn chance_matches_do_not_spoil_small_changes_in_place() {
    let old = noise(&mut Rng::new(5), LEN, 2 * LEN);
    let new: Vec<_> = old.iter().map(|value| value + 1).collect();
    assert_costs("all by one", list(&old), list(&new), LEN * 5 / 4);
}

/// A search in quadratic time would not end.
#[test]
fn a_huge_list_may_change_entirely() {
    let mut rng = Rng::new(6);
    for limit in [2, 1 << 20] {
        let [old, new] = [(); 2].map(|()| noise(&mut rng, 500_000, limit));
        assert_costs(&format!("all below {limit}"), list(&old), list(&new), 500_000 * 5);
    }
}

#[test]
fn large_edits_converge_on_terrible_links() {
    on_terrible_links(&Schema::new("test").with::<Table>(), |sim, [ann]| {
        let mut rng = Rng::new(sim.traffic(ann).down_digest);
        let limit = rng.pick([2, 50, 1 << 31]).unwrap();
        let id = sim.server_mut().spawn(Table::default());
        let mut versions = vec![Vec::new()];
        for _ in 0..60 {
            let list = &mut edit(sim, id).list;
            for _ in 0..3 {
                let start = rng.below(list.len() + 1);
                let end = list.len().min(start + rng.below(150));
                let count = rng.below(200);
                list.splice(start..end, noise(&mut rng, count, limit));
            }
            versions.push(list.clone());
            sim.run(1);
            assert!(sim.client(ann).get(id).is_none_or(|copy| versions.contains(&copy.list)));
        }
        sim.settle().unwrap();
        assert!(Some(copy(sim, ann, id)) == sim.server().get(id));
    });
}
