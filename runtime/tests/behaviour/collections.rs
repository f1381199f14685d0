//! A small change to a large collection is small on the wire.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use netrole::prelude::*;

use crate::common::*;

#[derive(Wire, Clone, Copy, Debug, Default, PartialEq)]
struct Slot {
    kind: u32,
    check: u32,
}

fn slot(kind: u32) -> Slot {
    Slot { kind, check: kind.wrapping_mul(0x9e37_79b9) }
}

#[derive(Actor, Clone, Debug, Default, PartialEq)]
struct Store {
    #[replicate]
    array: [Slot; 32],
    #[replicate]
    list: Vec<Slot>,
    #[replicate]
    queue: VecDeque<Slot>,
    #[replicate]
    map: HashMap<u32, Slot>,
    #[replicate]
    set: HashSet<u32>,
    #[replicate]
    nested: BTreeMap<String, Vec<Slot>>,
}

fn store(size: u32) -> Store {
    let slots = || (0..size).map(slot);
    Store {
        array: std::array::from_fn(|index| slot(index as u32)),
        list: slots().collect(),
        queue: slots().collect(),
        map: slots().map(|slot| (slot.kind, slot)).collect(),
        set: (0..size).collect(),
        nested: BTreeMap::from([("a".to_owned(), slots().collect())]),
    }
}

#[test]
fn one_element_costs_about_one_element() {
    let changes: [fn(&mut Store); 14] = [
        |store| store.array[20] = slot(999),
        |store| store.list[10] = slot(999),
        |store| store.list.push(slot(998)),
        |store| store.list.insert(3, slot(997)),
        |store| _ = store.list.remove(0),
        |store| _ = store.list.swap_remove(5),
        |store| _ = store.list.pop(),
        |store| (_, _) = (store.queue.pop_front(), store.queue.push_back(slot(999))),
        |store| _ = store.map.insert(7, slot(999)),
        |store| _ = store.map.insert(99_999, slot(999)),
        |store| _ = store.map.remove(&9),
        |store| _ = store.set.remove(&9),
        |store| _ = store.set.insert(99_999),
        |store| store.nested.get_mut("a").unwrap()[11].kind = 1,
    ];
    // The larger is too large for a packet, and takes another way.
    for size in [20, 5000] {
        let (mut sim, [ann]) = game::<Store, 1>();
        let id = sim.server_mut().spawn(store(size));
        sim.settle().unwrap();
        for (number, change) in changes.iter().enumerate() {
            let bytes = cost(&mut sim, ann, |sim| change(edit(sim, id)));
            assert!(bytes <= 45, "change {number} of {size} took {bytes} bytes");
            assert!(Some(copy(&sim, ann, id)) == sim.server().get(id));
        }
    }
}

#[test]
fn random_edits_converge_and_each_element_arrives_whole() {
    on_terrible_links(&Schema::new("test").with::<Store>(), |sim, [ann]| {
        let mut rng = Rng::new(sim.traffic(ann).down_digest);
        let id = sim.server_mut().spawn(store(rng.pick([0, 10, 40, 400]).unwrap()));
        for _ in 0..150 {
            let (store, value) = (edit(sim, id), slot(rng.below(50) as u32));
            let index = rng.below(store.list.len() + 1);
            match rng.below(9) {
                0 => store.list.insert(index, value),
                1 => store.list.retain(|other| *other != value),
                2 => store.list.rotate_left(index),
                3 => store.list.extend((0..rng.below(300) as u32).map(slot)),
                4 => store.list.truncate(index),
                5 => _ = store.map.insert(rng.below(60) as u32, value),
                6 => _ = store.map.remove(&value.kind),
                7 => store.array[index % 32] = value,
                _ => store.nested.entry(index.to_string()).or_default().push(value),
            }
            sim.run(1);
            let Some(copy) = sim.client(ann).get(id) else { continue };
            assert!(
                copy.list
                    .iter()
                    .chain(copy.map.values())
                    .all(|element| *element == slot(element.kind))
            );
        }
        sim.settle().unwrap();
        assert!(Some(copy(sim, ann, id)) == sim.server().get(id));
    });
}
