use netrole::insight::{Irrelevance, Reason};

use super::*;
use crate::common::*;

const CHAINSAW: v3::Tool = v3::Tool::Chainsaw { fuel: 900 };

fn random_tool(rng: &mut Rng) -> v3::Tool {
    let number = rng.below(200) as u8;
    let chainsaw = v3::Tool::Chainsaw { fuel: number.into() };
    [v3::Tool::Hand, v3::Tool::Saw, v3::Tool::Axe(number), chainsaw][rng.below(4)]
}

fn with_an_old_client() -> (Sim, ClientId) {
    let mut sim = Sim::new(Server::new(&v3::schema(), ServerConfig::default()), 0);
    let real = sim.connect_as(&v1::schema(), Link::new(), ClientConfig::default()).unwrap();
    (sim, real)
}

/// The rule, apart from netrole's own.
fn for_version_1(tool: v3::Tool) -> v1::Tool {
    match tool {
        v3::Tool::Hand => v1::Tool::Hand,
        v3::Tool::Axe(edge) => v1::Tool::Axe(edge),
        v3::Tool::Saw | v3::Tool::Chainsaw { .. } => v1::Tool::Axe(1),
    }
}

#[test]
fn each_client_gets_what_its_version_has() {
    let Party { mut sim, real, first, second, third } = Party::new(&Link::new(), 0);
    let look = v3::Look { hair: 1, beard: 2, hat: 3 };
    let pawn = v3::Pawn {
        health: 9,
        title: "Sir".into(),
        tool: CHAINSAW,
        mood: 5,
        look,
        ..Default::default()
    };
    let (pawn, boar) = (sim.server_mut().spawn(pawn), sim.server_mut().spawn(v3::Boar(4)));
    sim.settle().unwrap();
    let old: &v1::Pawn = old_copy(&sim, real, pawn);
    assert_eq!((old.health, old.tool, old.look.hair, old.look.hat), (9, v1::Tool::Axe(1), 1, 3));
    let seen = [first, second, third].map(|client| {
        let it = copy(&sim, client, pawn);
        (it.title.as_str(), it.tool, it.mood, it.look.beard, sim.client(client).get(boar).is_some())
    });
    assert_eq!(seen[0], ("", v3::Tool::Axe(1), 0, 4, false));
    assert_eq!(seen[1], ("", v3::Tool::Saw, 5, 2, true));
    assert_eq!(seen[2], ("Sir", CHAINSAW, 5, 2, true));
}

#[test]
fn an_entry_whose_key_a_client_lacks_is_left_out() {
    let Party { mut sim, real, .. } = Party::new(&Link::new(), 0);
    let bag = [(v3::Tool::Saw, 1), (v3::Tool::Axe(1), 2), (CHAINSAW, 3)].into();
    let pawn = spawn_for(&mut sim, real, v3::Pawn { bag, ..Default::default() });
    sim.settle().unwrap();
    assert_eq!(old_copy::<v1::Pawn>(&sim, real, pawn).bag, [(v1::Tool::Axe(1), 2)].into());
}

#[test]
fn changes_to_what_a_client_lacks_cost_it_nothing() {
    let run = |is_busy: bool| {
        let Party { mut sim, real, third, .. } = Party::new(&Link::new(), 0);
        let pawns = [real, third].map(|it| spawn_for(&mut sim, it, v3::Pawn::default()));
        let tile = sim.server_mut().spawn(v3::Tile::default());
        sim.settle().unwrap();
        let before = [real, third].map(|client| sim.traffic(client).down_bytes);
        for number in (1..100).map(|number| number * u8::from(is_busy)) {
            for pawn in pawns {
                (edit(&mut sim, pawn).hunger, edit(&mut sim, pawn).mood) = (number.into(), number);
            }
            edit(&mut sim, tile).moss = number;
            if is_busy {
                sim.server_mut().spawn(v3::Boar(number));
            }
            sim.run(1);
        }
        [sim.traffic(real).down_bytes - before[0], sim.traffic(third).down_bytes - before[1]]
    };
    let ([old_idle, new_idle], [old_busy, new_busy]) = (run(false), run(true));
    assert_eq!(old_busy, old_idle);
    assert!(new_busy > new_idle + 500, "{new_busy} {new_idle}");
}

#[test]
fn explain_says_what_a_version_lacks() {
    let Party { mut sim, real, .. } = Party::new(&Link::new(), 0);
    let (tile, boar) =
        (sim.server_mut().spawn(v3::Tile::default()), sim.server_mut().spawn(v3::Boar(1)));
    sim.settle().unwrap();
    let reason = |id: AnyId, field| sim.server().explain(id, field, real).unwrap().reason;
    assert_eq!(reason(tile.any(), "moss"), Reason::UnknownToVersion(1));
    assert_eq!(reason(tile.any(), "height"), Reason::UpToDate);
    assert_eq!(reason(boar.any(), "0"), Reason::NotRelevant(Irrelevance::UnknownType));
}

#[test]
fn an_old_owner_overwrites_only_the_fields_that_it_changes() {
    let Party { mut sim, real, .. } = Party::new(&Link::new(), 0);
    let look = v3::Look { hair: 1, beard: 2, hat: 3 };
    let pawn =
        spawn_for(&mut sim, real, v3::Pawn { look: look.clone(), mood: 8, ..Default::default() });
    sim.settle().unwrap();
    let own = old_id::<v1::Pawn>(&sim, real, pawn);
    let mut write = |change: fn(&mut v1::Pawn)| {
        change(sim.client_mut(real).get_mut(own).unwrap());
        sim.settle().unwrap();
        let it = sim.server().get(pawn).unwrap();
        (it.aim, it.mood, it.look.clone())
    };
    assert_eq!(write(|it| it.aim = 5), (5, 8, look));
    assert_eq!(write(|it| it.look.hat = 6), (5, 8, v3::Look { hair: 1, beard: 4, hat: 6 }));
    edit(&mut sim, pawn).look = v3::Look { hair: 9, beard: 9, hat: 9 };
    sim.settle().unwrap();
    assert_eq!(old_copy::<v1::Pawn>(&sim, real, pawn).look, v1::Look { hair: 9, hat: 9 });
    assert_eq!(sim.server().get(pawn).unwrap().look.beard, 9);
}

#[test]
fn an_old_level_is_trusted_as_far_as_its_build_knows() {
    let buried: Vec<_> = (0..5000).scan(Rng::new(1), |rng, _| Some(random_tool(rng))).collect();
    let old_buried: Vec<_> = buried.iter().copied().map(for_version_1).collect();
    let (mut sim, real) = with_an_old_client();
    let tile = || v3::Tile { moss: 3, height: 2, seed: 8, buried: buried.clone() };
    let bytes = cost(&mut sim, real, |sim| {
        sim.client_mut(real).place(7, v1::Tile { height: 2, buried: old_buried.clone() }).unwrap();
        sim.client_mut(real).place(8, v1::Warden(1)).unwrap();
        sim.server_mut().place(7, tile()).unwrap();
        sim.server_mut().place(9, v3::Boar(1)).unwrap();
    });
    assert!(bytes < 150, "{bytes}");
    let id = sim.server().iter::<v3::Tile>().next().unwrap().0;
    let bytes = cost(&mut sim, real, |sim| {
        sim.server_mut().unload(id).unwrap();
        sim.run(5);
        sim.server_mut().place(7, tile()).unwrap();
        edit(sim, id).buried[..2].copy_from_slice(&[CHAINSAW, v3::Tool::Axe(77)]);
    });
    let old: &v1::Tile = old_copy(&sim, real, id);
    assert_eq!(old.buried[..2], [v1::Tool::Axe(1), v1::Tool::Axe(77)]);
    assert!(old.buried[2..] == old_buried[2..] && bytes < 300, "{bytes}");
}

#[test]
fn random_changes_reach_every_version_on_a_terrible_link() {
    for seed in seeds(8) {
        let (mut party, mut rng) = (Party::new(&terrible(), seed), Rng::new(seed));
        let clients = party.all();
        let (sim, real) = (&mut party.sim, party.real);
        let pawns = clients.map(|client| spawn_for(sim, client, v3::Pawn::default()));
        let mut tiles = vec![sim.server_mut().spawn(v3::Tile::default())];
        for step in 1..=600 {
            let (pawn, tile) = (rng.pick(pawns).unwrap(), rng.pick(tiles.clone()).unwrap());
            let (tool, number) = (random_tool(&mut rng), rng.below(256) as u8);
            match rng.below(12) {
                0 => edit(sim, pawn).tool = tool,
                1 => _ = edit(sim, pawn).bag.insert(tool, number),
                2 => edit(sim, pawn).title = "x".repeat(number.into()),
                3 => edit(sim, pawn).look = v3::Look { hair: number % 2, beard: number, hat: 0 },
                4 => sim.server_mut().set_owner(pawn, rng.pick(clients).unwrap()).unwrap(),
                5 => edit(sim, tile).buried.extend((0..number).map(|_| random_tool(&mut rng))),
                6 => edit(sim, tile).buried.insert(0, tool),
                7 => (edit(sim, tile).moss, edit(sim, pawn).hunger) = (number, number.into()),
                8 => edit(sim, tile).height = number,
                9 if tiles.len() < 4 => tiles.push(sim.server_mut().spawn(v3::Tile::default())),
                9 => sim.server_mut().tear_off(tiles.remove(0)).unwrap(),
                10 => _ = sim.server_mut().spawn(v3::Boar(number)),
                _ => edit(sim, pawn).at[0] += 0.5,
            }
            sim.run(rng.below(3) as u32);
            if step % 200 == 0 {
                sim.settle().unwrap();
                for &tile in &tiles {
                    let ours = sim.server().get(tile).unwrap().buried.iter().copied();
                    let theirs = &old_copy::<v1::Tile>(sim, real, tile).buried;
                    assert!(ours.map(for_version_1).eq(theirs.iter().copied()));
                }
                for pawn in pawns {
                    let tool = for_version_1(sim.server().get(pawn).unwrap().tool);
                    assert_eq!(old_copy::<v1::Pawn>(sim, real, pawn).tool, tool);
                }
            }
        }
    }
}

#[test]
fn what_an_old_client_is_sent_can_be_logged() {
    let (mut sim, real) = with_an_old_client();
    sim.server_mut().set_profiling(true);
    let buried = vec![CHAINSAW; 20_000];
    sim.server_mut().spawn(v3::Tile { moss: 1, buried, ..Default::default() });
    let pawn =
        spawn_for(&mut sim, real, v3::Pawn { tool: CHAINSAW, hunger: 3, ..Default::default() });
    sim.settle().unwrap();
    sim.server_mut().tear_off(pawn).unwrap();
    sim.settle().unwrap();
    let profile = format!("{:?}", sim.server().profile().unwrap());
    assert!(profile.contains("buried") && profile.contains("tool"), "{profile}");
    assert!(!profile.contains("moss") && !profile.contains("hunger"), "{profile}");
}
