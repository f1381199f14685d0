//! What the server has at the end of each stage, and how much of it each recording may see.

use glam::{Vec2, vec2};
use netrole::Scene;
use netrole::prelude::*;

use crate::game::*;
use crate::script::Stage::{self, *};
use crate::values::{Exact, LAST_STEP, Quantised};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Machine {
    Server,
    /// Plays the server's recording.
    Observer,
    /// Plays her client's recording.
    Ann,
}

fn only<'a, A: Actor>(scene: &'a Scene) -> &'a A {
    let actors: Vec<_> = scene.iter::<A>().collect();
    assert_eq!(actors.len(), 1);
    actors[0].1
}

fn sailor<'a>(scene: &'a Scene, name: &str) -> (Id<Sailor>, &'a Sailor) {
    scene.iter::<Sailor>().find(|(_, sailor)| sailor.name == name).unwrap()
}

fn boat<'a>(scene: &'a Scene, name: &str) -> Option<(Id<Boat>, &'a Boat)> {
    scene.iter::<Boat>().find(|(_, boat)| boat.name == name)
}

fn sorted<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut items: Vec<_> = items.collect();
    items.sort();
    items
}

pub fn check_state(scene: &Scene, machine: Machine, stage: Stage) {
    println!("{machine:?} after {stage:?}");
    check_values(scene, stage);
    check_sailors(scene, machine, stage);
    check_secrets(scene, machine, stage);
    check_boats(scene, machine, stage);
    check_level(scene, machine, stage);
}

fn check_values(scene: &Scene, stage: Stage) {
    let step = if stage >= Values { LAST_STEP } else { 0 };
    assert_eq!(*only::<Exact>(scene), Exact::at(step));
    assert_eq!(only::<Quantised>(scene).step, step);
    only::<Quantised>(scene).check();

    let (mut edition, mut depths) = (1, pattern(4000));
    if stage >= Values {
        edition = 2;
        depths[1234] = 255;
    }
    if stage >= Return {
        edition = 3;
        depths.drain(..70);
    }
    if stage >= Endings {
        edition = 4;
        depths.truncate(3);
    }
    let chart = only::<Chart>(scene);
    assert_eq!((chart.edition, &chart.depths), (edition, &depths));

    let Manifest(a, b, c, d, e, f) = only(scene);
    for (text, letter) in [a, b, c, d, e, f].into_iter().zip(["a", "b", "c", "d", "e", "f"]) {
        assert_eq!(*text, letter.repeat(250));
    }
}

fn check_sailors(scene: &Scene, machine: Machine, stage: Stage) {
    let ((anns, ann), (bobs, bob)) = (sailor(scene, "Ann"), sailor(scene, "Bob"));
    assert!(ann.client.is_some() && bob.client.is_some() && ann.client != bob.client);
    assert_eq!(scene.owner_of(anns), ann.client.filter(|_| machine != Machine::Observer));
    assert_eq!(scene.owner_of(bobs), bob.client.filter(|_| machine == Machine::Server));

    assert_eq!(ann.position, if stage >= Moves { vec2(10.0, 3.0) } else { Vec2::ZERO });
    let cursors = match stage {
        Arrival | Values => [[0, 0], [0, 0]],
        Moves => [[1, 2], [5, 6]],
        _ => [[7, 7], [5, 6]],
    };
    assert_eq!([ann.cursor, bob.cursor], cursors);
    let mines = sorted(scene.iter::<Mine>().map(|(_, mine)| mine.0));
    assert_eq!(mines, if stage >= Moves { vec![4] } else { vec![] });
    assert_eq!(scene.iter::<Shell>().count(), 0);

    let ferry = boat(scene, "ferry").unwrap().0;
    assert_eq!(bob.duty, if stage >= Calls { Duty::Watching(ferry) } else { Duty::Resting });
}

fn check_secrets(scene: &Scene, machine: Machine, stage: Stage) {
    let (ann, bob) = (sailor(scene, "Ann").1, sailor(scene, "Bob").1);
    let shells = if stage >= Moves { 7 } else { 9 };
    let coins = if stage >= Attachment { 11 } else { 10 };
    let password = if stage >= Calls { 42 } else { 0 };
    let purses = sorted(scene.iter::<Purse>().map(|(_, purse)| purse.0));
    assert_eq!(
        ([ann.shells, bob.shells], [ann.orders, bob.orders], bob.password, purses),
        match machine {
            Machine::Server => ([shells, 9], [1, 2], 42, vec![coins, 20]),
            Machine::Observer => ([0, 0], [1, 2], 0, vec![coins, 20]),
            Machine::Ann => ([shells, 0], [1, 0], password, vec![coins]),
        }
    );
    let sees_hand = machine == Machine::Server || matches!(stage, Values | Moves);
    assert_eq!(bob.hand, if sees_hand { vec![3, 4] } else { vec![] });

    let role = if machine == Machine::Server { Role::Authority } else { Role::DumbProxy };
    assert!(scene.iter::<Purse>().all(|(id, _)| scene.role_of(id) == role));
}

fn check_boats(scene: &Scene, machine: Machine, stage: Stage) {
    let [ferry, dinghy, wreck] =
        ["ferry", "dinghy", "wreck"].map(|name| boat(scene, name).unwrap());
    let bobs = sailor(scene, "Bob").0;
    let places = [ferry.0.any(), dinghy.0.any(), bobs.any()]
        .map(|id| scene.location_of::<Vec2>(id).unwrap());
    if stage >= Attachment {
        assert_eq!(places, [vec2(10.0, 5.0), vec2(8.0, 5.0), vec2(8.0, 6.0)]);
    } else {
        assert_eq!(places, [vec2(10.0, 0.0), vec2(20.0, 0.0), Vec2::ZERO]);
    }
    assert_eq!(scene.base_of(dinghy.0), (stage == Attachment).then_some(ferry.0.any()));
    assert_eq!(scene.base_of(bobs), (stage >= Attachment).then_some(dinghy.0.any()));
    assert_eq!(scene.instigator_of(dinghy.0), (stage >= Attachment).then_some(bobs.any()));
    let is_owned = matches!(stage, Return | Endings) && machine != Machine::Observer;
    assert_eq!(scene.owner_of(ferry.0).is_some(), is_owned);

    let tug = boat(scene, "tug").map(|(_, tug)| (tug.hull.position.x, tug.hull.damage));
    let expected = match stage {
        Distance if machine == Machine::Ann => None,
        Distance => Some((500.0, 5)),
        Return => Some((45.0, 5)),
        Endings | Travel => None,
        _ => Some((40.0, 0)),
    };
    assert_eq!(tug, expected);

    assert_eq!(wreck.1.hull.damage, if stage >= Endings { 99 } else { 0 });
    let has_authority = machine == Machine::Server || stage >= Endings;
    assert_eq!(scene.role_of(wreck.0) == Role::Authority, has_authority);
}

fn check_level(scene: &Scene, machine: Machine, stage: Stage) {
    assert_eq!(scene.level(), if stage == Travel { "open sea" } else { "harbour" });
    let mut gates = sorted(
        scene.iter::<Gate>().map(|(_, gate)| (gate.number, gate.position[0] as u32, gate.opening)),
    );
    let mut expected = match stage {
        Attachment => vec![(0, 0, 2), (1, 1, 1), (2, 2, 1)],
        Distance => vec![(0, 0, 2), (1, 500, 3), (2, 2, 1)],
        Return => vec![(0, 0, 2), (1, 4, 3), (2, 2, 1)],
        Endings => vec![(0, 0, 2), (1, 4, 3)],
        Travel => vec![(0, 0, 50), (1, 1, 51)],
        _ => vec![(0, 0, 1), (1, 1, 1), (2, 2, 1)],
    };
    if (machine, stage) == (Machine::Ann, Distance) {
        // The server tells her nothing about a gate that is out of range.
        gates.retain(|gate| gate.0 != 1);
        expected.retain(|gate| gate.0 != 1);
    }
    assert_eq!(gates, expected);
}

/// Checks the game code that ran during one stage.
pub fn check_log(log: &[String], machine: Machine, stage: Stage) {
    let lines = |start: &str| -> Vec<&str> {
        log.iter().filter_map(|line| line.strip_prefix(start)).collect()
    };
    let is_server = machine == Machine::Server;
    let (hail, recite) = (r#"hail Ann 1.5 ("ahoy", -3)"#, "recite true");
    let calls: &[&str] = match stage {
        Calls if machine == Machine::Ann => &["double 21", hail, "gossip Bob", recite],
        Calls => &[hail, "gossip Ann", "gossip Bob", recite],
        Endings => &["sink tug 100"],
        _ => &[],
    };
    assert_eq!(lines("call "), calls);

    let shells: &[&str] = match stage {
        Moves => &["7", "8"],
        Endings => &["100"],
        _ => &[],
    };
    assert_eq!(sorted(lines("shell ").into_iter()), shells);
    assert_eq!(lines("watch "), if stage == Calls { vec!["Bob"] } else { vec![] });

    if !is_server {
        let hands: &[&str] = match stage {
            Values => &["[] to [3, 4]"],
            Calls => &["[3, 4] to []"],
            _ => &[],
        };
        assert_eq!(lines("hand "), hands);
        assert_eq!(lines("torn off "), if stage == Endings { vec!["wreck 99"] } else { vec![] });
    }

    // Ann's link lost the first of the ten unreliable calls of each kind.
    let (splashes, nudges) = match stage {
        Calls if machine == Machine::Ann => ("123456789", "123456789"),
        Calls => ("0123456789", ""),
        _ => ("", ""),
    };
    assert_eq!(sorted(lines("splash ").into_iter()).concat(), splashes);
    assert_eq!(sorted(lines("nudge ").into_iter()).concat(), nudges);
}
