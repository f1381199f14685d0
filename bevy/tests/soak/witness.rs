//! Holds what one client has against the model.

use std::collections::BTreeMap;

use bevy::prelude::*;
use netrole_bevy::prelude::*;

use crate::game::*;
use crate::model::{Model, Public};

/// What has been checked, to show that the games reach it.
#[derive(Debug, Default)]
pub struct Totals {
    pub sightings: u64,
    pub secrets: u64,
    pub parents: u64,
    pub calls: u64,
    pub rollbacks: u64,
}

pub struct Witness {
    player: usize,
    /// The newest version of each node so far.
    newest: BTreeMap<usize, usize>,
}

fn copies(world: &mut World) -> BTreeMap<usize, Entity> {
    let mut copies = BTreeMap::new();
    for (entity, Tag(node)) in world.query::<(Entity, &Tag)>().iter(world) {
        assert!(copies.insert(*node, entity).is_none(), "node {node} is doubled");
    }
    copies
}

impl Witness {
    pub fn new(player: usize) -> Self {
        Self { player, newest: BTreeMap::new() }
    }

    /// What must hold in every frame.
    pub fn watch(&mut self, world: &mut World, model: &Model, totals: &mut Totals) {
        let player = self.player;
        for (node, entity) in copies(world) {
            let copy = world.entity(entity);
            let version = copy.get::<Version>().unwrap().0;
            let seen = Public {
                health: copy.get().map(|Health(health)| *health),
                title: copy.get().map(|Title(title)| title.clone()),
                is_burning: copy.contains::<Burning>(),
                has_secret: copy.contains::<Secret>(),
            };
            let place = || format!("player {player}, node {node}, version {version}");
            assert_eq!(seen, model.versions[&node][version], "{} is torn", place());
            assert!(
                self.newest.insert(node, version) <= Some(version),
                "{} is out of order",
                place()
            );
            assert!(model.shown.contains(&(player, node, version)), "{} has leaked", place());
            if let Some(Secret(secret @ 1..)) = copy.get() {
                assert!(
                    model.told.contains(&(player, *secret)),
                    "the secret of {} has leaked",
                    place()
                );
                totals.secrets += 1;
            }
            let ancestry =
                std::iter::successors(Some(entity), |it| Some(world.get::<ChildOf>(*it)?.0));
            assert!(ancestry.take(1000).count() < 1000, "{} is its own ancestor", place());
            totals.sightings += 1;
        }
    }

    /// What must hold once everything has arrived.
    pub fn check_at_rest(&self, world: &mut World, model: &Model, totals: &mut Totals) {
        let (player, copies) = (self.player, copies(world));
        let visible = model.nodes.keys().filter(|node| model.may_see(player, **node));
        assert_eq!(
            Vec::from_iter(copies.keys()),
            Vec::from_iter(visible),
            "player {player}'s nodes"
        );
        let held = |node: Option<usize>| copies.get(&node?).copied();
        for (number, entity) in &copies {
            let (node, copy) = (&model.nodes[number], world.entity(*entity));
            let (place, is_owned) =
                (format!("player {player}, node {number}"), node.owner == Some(player));
            assert_eq!(self.newest[number], model.versions[number].len() - 1, "{place} is stale");
            assert_eq!(copy.contains::<Owned>(), is_owned, "{place}'s owner");
            assert_eq!(copy.get().map(ChildOf::parent), held(node.parent), "{place}'s parent");
            assert_eq!(copy.get().map(|Hunts(prey)| *prey), held(node.prey), "{place}'s prey");
            let friend = copy
                .get()
                .and_then(|Friend(friend)| *friend)
                .filter(|it| world.get_entity(*it).is_ok());
            assert_eq!(friend, held(node.friend), "{place}'s friend");
            let secret = node.public.has_secret.then_some(if is_owned { node.secret } else { 0 });
            assert_eq!(copy.get().map(|Secret(secret)| *secret), secret, "{place}'s secret");
            totals.parents += u64::from(copy.contains::<ChildOf>());
        }
    }
}
