//! Makes one game's random changes, each to the server's world and to the model.

use std::collections::BTreeSet;
use std::time::Duration;

use bevy::prelude::*;
use netrole::ClientId;
use netrole_bevy::prelude::*;
use netrole_bevy::sim::{Link, Sim};
use rand_pcg::Pcg32;
use rand_pcg::rand_core::Rng;

use crate::game::*;
use crate::model::{Model, Node};
use crate::witness::{Totals, Witness};

const MAX_NODES: usize = 30;
const MAX_PLAYERS: usize = 4;

struct Dice(Pcg32);

impl Dice {
    fn below(&mut self, count: usize) -> usize {
        self.0.next_u32() as usize % count
    }

    fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    fn pick<T>(&mut self, all: impl IntoIterator<Item = T>) -> Option<T> {
        let mut all = Vec::from_iter(all);
        (!all.is_empty()).then(|| all.swap_remove(self.below(all.len())))
    }

    /// `None` in one case of three.
    fn maybe<T>(&mut self, all: impl IntoIterator<Item = T>) -> Option<T> {
        self.pick(all).filter(|_| !self.one_in(3))
    }

    fn link(&mut self) -> Link {
        Link::new()
            .rtt(Duration::from_millis(self.below(300) as u64))
            .jitter(Duration::from_millis(self.below(60) as u64))
            .loss(self.below(35) as f64 / 100.0)
            .duplicate(0.03)
            .reorder(0.05, Duration::from_millis(80))
    }
}

struct Player {
    id: ClientId,
    /// On the server.
    entity: Entity,
    witness: Witness,
    /// How many calls it has made, and been sent.
    calls: [u32; 2],
}

struct Table {
    sim: Sim,
    dice: Dice,
    model: Model,
    /// The server's, by node.
    entities: Vec<Entity>,
    players: Vec<Player>,
    /// Those that have dialled and have yet to be admitted.
    joining: Vec<ClientId>,
}

fn set<C: Component>(entity: &mut EntityWorldMut, component: Option<C>) {
    _ = match component {
        Some(component) => entity.insert(component),
        None => entity.remove::<C>(),
    };
}

impl Table {
    fn spawn(&mut self) -> usize {
        let node = self.entities.len();
        self.entities.push(self.sim.server_mut().spawn((Replicated, Tag(node))).id());
        self.model.nodes.insert(node, Node::default());
        (0..self.dice.below(6)).for_each(|_| self.change(node));
        node
    }

    fn change(&mut self, number: usize) {
        let Self { sim, dice, model, entities, players, .. } = self;
        let others = Vec::from_iter(model.nodes.keys().copied().filter(|other| *other != number));
        let parent = dice.maybe(
            others.iter().copied().filter(|other| model.ancestry(*other).all(|it| it != number)),
        );
        let (other, player) = (dice.maybe(others), dice.maybe(0..players.len()));
        let (value, is_set) = (dice.0.next_u32() | 1, !dice.one_in(3));
        let (node, entity) = (
            model.nodes.get_mut(&number).unwrap(),
            &mut sim.server_mut().entity_mut(entities[number]),
        );
        match dice.below(17) {
            0 | 1 => {
                node.public.health = is_set.then_some(value);
                set(entity, node.public.health.map(Health));
            }
            2 => {
                node.public.title = is_set.then(|| value.to_string().repeat(dice.below(8)));
                set(entity, node.public.title.clone().map(Title));
            }
            3 => {
                node.public.is_burning = is_set;
                set(entity, is_set.then_some(Burning));
            }
            4 | 5 => {
                (node.public.has_secret, node.secret) = (is_set, value);
                set(entity, is_set.then_some(Secret(value)));
            }
            6 | 7 => {
                node.parent = parent;
                set(entity, parent.map(|parent| ChildOf(entities[parent])));
            }
            8 => {
                node.friend = other;
                set(entity, other.map(|other| Friend(Some(entities[other]))));
            }
            9 => {
                node.prey = other;
                set(entity, other.map(|other| Hunts(entities[other])));
            }
            10 | 11 => {
                node.owner = player;
                set(entity, player.map(|player| OwnedBy(players[player].entity)));
            }
            12 => {
                node.is_owner_only = !is_set;
                set(entity, node.is_owner_only.then_some(OwnerOnly));
            }
            13 if value % 4 == 1 => {
                node.group = dice.maybe(0..2);
                set(entity, node.group.map(|group| Groups(vec![group])));
            }
            13 => {
                node.hidden_from = player;
                set(entity, player.map(|player| HiddenFrom(vec![players[player].entity])));
            }
            14 => set(entity, is_set.then_some(Cursor(value as u8))),
            _ => {
                set(entity, (!dice.one_in(4)).then_some(Stick(0)));
                set(entity, (!dice.one_in(4)).then_some(Place(dice.below(40) as f32 - 20.0)));
            }
        }
    }

    fn change_world(&mut self) {
        let mut changed = BTreeSet::new();
        for _ in 0..self.dice.below(5) {
            match (self.dice.below(30), self.dice.pick(self.model.nodes.keys().copied())) {
                (0..3, _) | (_, None) if self.model.nodes.len() < MAX_NODES => {
                    _ = changed.insert(self.spawn())
                }
                (3, Some(node)) => {
                    self.model.despawn(node);
                    self.sim.server_mut().despawn(self.entities[node]);
                }
                (_, node) => changed.extend(node.inspect(|node| self.change(*node))),
            }
        }
        changed.retain(|node| self.model.nodes.contains_key(node));
        for node in changed {
            self.sim
                .server_mut()
                .entity_mut(self.entities[node])
                .insert(Version(self.model.revise(node)));
        }
    }

    fn change_players(&mut self) {
        let Self { sim, dice, model, players, joining, .. } = self;
        if players.len() + joining.len() < MAX_PLAYERS
            && dice.one_in(1 + 40 * (players.len() + joining.len()))
        {
            joining.push(sim.dial_resumable(dice.link(), ClientConfig::default()));
        }
        for (player, group) in players.iter_mut().zip(&mut model.players) {
            if *sim.client(player.id).resource::<State<ClientState>>() != ClientState::Connected {
                continue;
            }
            match dice.below(300) {
                0 => sim.break_connection(player.id),
                1 => sim.set_link(player.id, dice.link()),
                2..5 => {
                    *group = dice.maybe(0..2);
                    sim.server_mut()
                        .entity_mut(player.entity)
                        .insert(Groups(Vec::from_iter(*group)));
                }
                5..25 => {
                    sim.client_mut(player.id).call(Up(player.calls[0]));
                    player.calls[0] += 1;
                }
                25..45 => {
                    sim.server_mut().entity_mut(player.entity).call(Down(player.calls[1]));
                    player.calls[1] += 1;
                }
                45..100 => steer(sim.client_mut(player.id), || dice.below(5) as i8 - 2),
                _ => {}
            }
        }
    }

    fn tick(&mut self, totals: &mut Totals) {
        self.sim.run(1);
        let server = self.sim.server().resource::<NetServer>();
        for id in self.joining.extract_if(.., |id| server.client_entity(*id).is_some()) {
            let (entity, witness) = (self.sim.client_entity(id), Witness::new(self.players.len()));
            self.players.push(Player { id, entity, witness, calls: [0; 2] });
            self.model.players.push(None);
        }
        self.model.end_tick();
        assert_eq!(self.sim.server_mut().resource_mut::<Messages<NetError>>().drain().next(), None);
        for player in &mut self.players {
            let world = self.sim.client_mut(player.id);
            assert_eq!(world.resource_mut::<Messages<NetError>>().drain().next(), None);
            player.witness.watch(world, &self.model, totals);
        }
    }

    fn rest(&mut self, totals: &mut Totals) {
        for _ in 0..100 {
            self.players.iter().for_each(|player| steer(self.sim.client_mut(player.id), || 0));
            self.tick(totals);
        }
        self.sim.settle().unwrap_or_else(|error| panic!("{error}"));
        self.tick(totals);
        for player in &self.players {
            player.witness.check_at_rest(self.sim.client_mut(player.id), &self.model, totals);
            let ends =
                [(self.sim.server(), Some(player.entity)), (self.sim.client(player.id), None)];
            for ((world, sender), count) in ends.into_iter().zip(player.calls) {
                let heard = world.resource::<Heard>().0.iter().filter(|(from, _)| *from == sender);
                assert!(
                    heard.map(|(_, number)| *number).eq(0..count),
                    "calls from {sender:?} were lost or repeated"
                );
            }
        }
    }
}

/// Sets a client's inputs, and writes its cursors.
fn steer(world: &mut World, mut choice: impl FnMut() -> i8) {
    let mut owned =
        world.query_filtered::<(Option<&mut Stick>, Option<&mut Cursor>), With<Owned>>();
    for (stick, cursor) in owned.iter_mut(world) {
        stick.into_iter().for_each(|mut stick| stick.0 = choice());
        cursor.into_iter().for_each(|mut cursor| cursor.0 = cursor.0.wrapping_add_signed(choice()));
    }
}

pub fn play(seed: u64, totals: &mut Totals) {
    let mut dice = Dice(Pcg32::new(seed, 0));
    let config = ServerConfig::default()
        .tick_rate(30)
        .bandwidth(dice.pick([1500, 4000, 100_000]).unwrap())
        .resume_grace(Duration::from_secs(60));
    let (sim, model) = (Sim::new(game, config, seed), Model::default());
    let mut table =
        Table { sim, dice, model, entities: Vec::new(), players: Vec::new(), joining: Vec::new() };
    for _ in 0..2 {
        for _ in 0..250 {
            table.change_world();
            table.change_players();
            table.tick(totals);
        }
        table.rest(totals);
    }
    for player in &table.players {
        totals.calls += u64::from(player.calls[0] + player.calls[1]);
        totals.rollbacks +=
            table.sim.client(player.id).resource::<NetClient>().prediction_stats().rollbacks;
    }
}
