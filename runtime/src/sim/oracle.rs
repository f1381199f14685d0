//! The manual's rules of relevancy, applied by brute force to the server's actors as they are now.
//!
//! This repeats `interest::rules` on purpose, and uses none of its cached owners, locations or
//! watchers: a checker that asked the same code would share its mistakes.

use foldhash::HashMap;

use crate::interest::{Member, Population, Sighting, Slot};
use crate::schema::{AnyId, ClientId, Pose, Role, distance_squared};
use crate::server::Server;
use crate::world::{Owner, World};

/// Whether a client should have an actor.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Presence {
    Required,
    Forbidden,
    /// It depends on where a dormant actor is, which the server has not looked at.
    Unknown,
}

#[derive(Clone, Copy)]
struct Place {
    pose: Pose,
    is_unseen: bool,
}

pub(super) struct Oracle<'a> {
    world: &'a World,
    owners: HashMap<Slot, Option<ClientId>>,
    places: HashMap<Slot, Place>,
}

/// Gives each actor a value that may depend on its parent's, without recursion: chains can be long.
fn inherit<T: Copy>(
    world: &World,
    parent: impl Fn(Slot) -> Option<Slot>,
    value: impl Fn(Slot, Option<T>) -> T,
) -> HashMap<Slot, T> {
    let mut values = HashMap::default();
    for slot in world.live_slots() {
        let chain = std::iter::successors(Some(slot), |slot| parent(*slot));
        let unknown: Vec<_> = chain.take_while(|slot| !values.contains_key(slot)).collect();
        for slot in unknown.into_iter().rev() {
            let inherited = parent(slot).map(|parent| values[&parent]);
            values.insert(slot, value(slot, inherited));
        }
    }
    values
}

fn base(world: &World, slot: Slot) -> Option<Slot> {
    world.find(world.entry(slot).links.base?)
}

impl<'a> Oracle<'a> {
    pub(super) fn new(server: &'a Server) -> Self {
        let world = &server.world;
        let direct_owner = |slot: Slot| world.direct_owner(world.entry(slot).id);
        let owners = inherit(
            world,
            |slot| match direct_owner(slot)? {
                Owner::Actor(owner) => world.find(owner),
                Owner::Client(_) => None,
            },
            |slot, inherited: Option<Option<ClientId>>| match direct_owner(slot) {
                Some(Owner::Client(client)) => Some(client),
                _ => inherited.flatten(),
            },
        );
        let place = |slot: Slot, base: Option<Place>| {
            let entry = world.entry(slot);
            let own = world.codec(slot).pose(&world.fields(slot));
            let is_unseen = entry.settings.dormant && server.sender.is_unexamined(slot);
            Place {
                pose: base.map_or(own, |base| base.pose.carry(own)),
                is_unseen: is_unseen || base.is_some_and(|base| base.is_unseen),
            }
        };
        Self { world, owners, places: inherit(world, |slot| base(world, slot), place) }
    }

    pub(super) fn owner(&self, slot: Slot) -> Option<ClientId> {
        self.owners[&slot]
    }

    /// What one client should have of each of the server's actors.
    pub(super) fn presences(&self, member: &Member) -> HashMap<Slot, Presence> {
        let (world, &Member { id: client, ref groups, ref viewers, .. }) = (self.world, member);
        let is_theirs = |id: AnyId| {
            viewers.contains(&id)
                || world.find(id).is_some_and(|slot| self.owner(slot) == Some(client))
        };
        let presence = |slot: Slot, of_base: Option<Presence>| {
            let entry = world.entry(slot);
            let (settings, is_owner) = (&entry.settings, self.owner(slot) == Some(client));
            let is_registered =
                world.is_registered(entry.kind) && member.dialect.has_type(entry.kind);
            let is_outsider = !entry.groups.is_empty()
                && !entry.groups.iter().any(|group| groups.contains(group));
            let overridden = entry.overrides.iter().find(|(other, _)| *other == client);
            if settings.remote_role == Role::None || entry.is_torn_off || !is_registered {
                Presence::Forbidden
            } else if let Some((_, is_relevant)) = overridden {
                if *is_relevant { Presence::Required } else { Presence::Forbidden }
            } else if is_outsider && !is_owner {
                Presence::Forbidden
            } else if settings.always_relevant || is_owner {
                Presence::Required
            } else if settings.owner_only {
                Presence::Forbidden
            } else if is_theirs(entry.id) || entry.links.instigator.is_some_and(is_theirs) {
                Presence::Required
            } else {
                of_base.unwrap_or_else(|| self.perception(slot, client, viewers))
            }
        };
        inherit(world, |slot| base(world, slot), presence)
    }

    /// The last rules, for an actor without a base: hidden, distance and sight.
    fn perception(&self, slot: Slot, client: ClientId, viewers: &[AnyId]) -> Presence {
        let (world, place) = (self.world, self.places[&slot]);
        let (actor, settings) = (world.entry(slot).id, world.entry(slot).settings);
        let must_be_heard = settings.hidden && !settings.blocks_players;
        let Some(location) = place.pose.location else {
            return if must_be_heard { Presence::Forbidden } else { Presence::Required };
        };
        if !must_be_heard && settings.cull_distance.is_none() && !world.has_sight_test() {
            return Presence::Required;
        }
        let mut presence = Presence::Forbidden;
        for viewer in viewers {
            let Some(from) = world.find(*viewer).map(|slot| self.places[&slot]) else { continue };
            let Some(eye) = from.pose.location else { continue };
            let is_within =
                |radius: f32| distance_squared(eye, location) <= f64::from(radius).powi(2);
            let is_in_sight =
                || world.is_in_sight(&Sighting::new(client, (*viewer, eye), (actor, location)));
            if place.is_unseen || from.is_unseen {
                presence = Presence::Unknown;
            } else if (!must_be_heard || settings.audible_radius.is_some_and(is_within))
                && settings.cull_distance.is_none_or(is_within)
                && is_in_sight()
            {
                return Presence::Required;
            }
        }
        presence
    }
}
