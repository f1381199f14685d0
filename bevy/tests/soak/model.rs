//! What the server's world should be, and who may know what of it.

use std::collections::{BTreeMap, BTreeSet};

/// What any viewer of a node sees of it, apart from links.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Public {
    pub health: Option<u32>,
    pub title: Option<String>,
    pub is_burning: bool,
    pub has_secret: bool,
}

/// Nodes and players are named by their numbers.
#[derive(Clone, Debug, Default)]
pub struct Node {
    pub public: Public,
    pub secret: u32,
    pub parent: Option<usize>,
    pub friend: Option<usize>,
    pub prey: Option<usize>,
    pub owner: Option<usize>,
    pub is_owner_only: bool,
    pub group: Option<u64>,
    pub hidden_from: Option<usize>,
}

#[derive(Default)]
pub struct Model {
    pub nodes: BTreeMap<usize, Node>,
    /// Each player's group.
    pub players: Vec<Option<u64>>,
    /// What each node has been at the end of a tick, by version.
    pub versions: BTreeMap<usize, Vec<Public>>,
    /// Each player, node and version that has been allowed.
    pub shown: BTreeSet<(usize, usize, usize)>,
    /// The same for players and secrets.
    pub told: BTreeSet<(usize, u32)>,
}

impl Model {
    /// The node, its parent, and so on.
    pub fn ancestry(&self, node: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(node), |node| self.nodes[node].parent)
    }

    pub fn may_see(&self, player: usize, node: usize) -> bool {
        let Node { parent, owner, is_owner_only, group, hidden_from, .. } = self.nodes[&node];
        let is_open = !is_owner_only
            && group.is_none_or(|group| self.players[player] == Some(group))
            && parent.is_none_or(|parent| self.may_see(player, parent));
        hidden_from != Some(player) && (owner == Some(player) || is_open)
    }

    /// Removes a node with its descendants.
    pub fn despawn(&mut self, root: usize) {
        let doomed: Vec<_> = self
            .nodes
            .keys()
            .copied()
            .filter(|node| self.ancestry(*node).any(|it| it == root))
            .collect();
        self.nodes.retain(|node, _| !doomed.contains(node));
        for node in self.nodes.values_mut() {
            node.prey.take_if(|prey| doomed.contains(prey));
        }
    }

    /// Returns the new version of a node that has changed in this tick.
    pub fn revise(&mut self, node: usize) -> usize {
        let versions = self.versions.entry(node).or_default();
        versions.push(self.nodes[&node].public.clone());
        versions.len() - 1
    }

    pub fn end_tick(&mut self) {
        for (number, node) in &self.nodes {
            for player in 0..self.players.len() {
                if self.may_see(player, *number) {
                    self.shown.insert((player, *number, self.versions[number].len() - 1));
                    self.told.extend((node.owner == Some(player)).then_some((player, node.secret)));
                }
            }
        }
    }
}
