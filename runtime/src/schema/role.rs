//! Who is in charge of an actor, and what a condition knows about its viewer.

use std::cell::Cell;

/// What one machine may do with its copy of an actor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// There is no copy.
    None,
    /// The copy receives state and never ticks.
    DumbProxy,
    /// The copy receives state and runs `#[simulated]` methods.
    SimulatedProxy,
    /// The owning client's copy, which runs every method that takes a `Cx`.
    AutonomousProxy,
    /// The original: on the server, or on a client that spawned it or to which it was torn off.
    Authority,
}

/// What kind of process a world is part of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum NetMode {
    /// A server with a local player and no listener.
    Standalone,
    /// A server without a local player.
    DedicatedServer,
    /// A server with a local player and a listener.
    ListenServer,
    /// Any client, a host's own included.
    Client,
}

/// The `net` of `#[replicate(if = "...")]`: the viewer for whom the condition is being judged.
#[derive(Debug)]
#[non_exhaustive]
pub struct Net<'a> {
    /// The viewer is at the top of the actor's owner chain.
    pub owner: bool,
    /// The viewer is among the actor's subscribers; see [`Server::subscribe`](crate::Server::subscribe).
    pub subscribed: bool,
    /// The viewer has not yet acknowledged any update of this actor.
    pub initial: bool,
    /// The viewer has not yet acknowledged a change to a field that it may see.
    pub dirty: bool,
    /// The viewer is the observer of [`Server::record`](crate::Server::record).
    pub replay: bool,
    /// The sender's role.
    pub role: Role,
    /// The role of the viewer's copy.
    pub remote_role: Role,
    pub(crate) groups: &'a [u64],
    /// Viewers can share an outcome if they agree on the groups that it depended on.
    pub(crate) asked: Cell<AskedGroups>,
}

/// The groups that conditions have asked about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AskedGroups {
    None,
    One(u64),
    Several,
}

impl Net<'_> {
    /// Whether the viewer has joined `group`.
    pub fn in_group(&self, group: impl Into<u64>) -> bool {
        let group = group.into();
        let is_only = [AskedGroups::None, AskedGroups::One(group)].contains(&self.asked.get());
        self.asked.set(if is_only { AskedGroups::One(group) } else { AskedGroups::Several });
        self.groups.contains(&group)
    }
}
