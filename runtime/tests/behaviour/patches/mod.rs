//! Clients of older versions beside current ones.

mod admission;
mod calls;
mod game;
mod later_values;
mod replays;
mod state;

use netrole::prelude::*;
use netrole::sim::{Link, Sim};

use game::{v1, v3};

/// A server of version 3, with a real build of version 1, and the current build as each of its versions.
struct Party {
    sim: Sim,
    real: ClientId,
    first: ClientId,
    second: ClientId,
    third: ClientId,
}

impl Party {
    fn new(link: &Link, seed: u64) -> Self {
        let mut sim = Sim::new(Server::new(&v3::schema(), ServerConfig::default()), seed);
        let [first, second, third] = [1, 2, 3].map(|version| v3::schema().version(version));
        let [real, first, second, third] = [v1::schema(), first, second, third]
            .map(|schema| sim.connect_as(&schema, link.clone(), ClientConfig::default()).unwrap());
        Self { sim, real, first, second, third }
    }

    fn all(&self) -> [ClientId; 4] {
        [self.real, self.first, self.second, self.third]
    }
}

/// The id of one of the server's actors, with the type that an old build has for it.
#[track_caller]
fn old_id<A: Actor>(sim: &Sim, client: ClientId, id: impl Into<AnyId>) -> Id<A> {
    let id: AnyId = id.into();
    sim.client(client).iter::<A>().map(|(old, _)| old).find(|old| old.any() == id).unwrap()
}

#[track_caller]
fn old_copy<A: Actor>(sim: &Sim, client: ClientId, id: impl Into<AnyId>) -> &A {
    sim.client(client).get(old_id(sim, client, id)).unwrap()
}
