//! An app as a client.

mod connect;
mod copies;
mod frame;
mod local_server;
mod prediction;
mod replay;

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use bevy_ecs::prelude::*;
use netrole::ecs::{self, Entities};
use netrole::replay::Playback;
use netrole::{AnyId, Client};

pub use connect::Connect;
pub use local_server::LocalServer;
pub use replay::NetReplay;

pub(crate) use copies::observe;
pub(crate) use frame::{is_ticking, receive, restore, run_ticks, send, smooth};
pub(crate) use local_server::update_local_server;
pub(crate) use prediction::spawn_predicted;

use crate::machine::{EntityIds, Machine, Side, WorldStore};
use crate::registry::{Scan, Types};

/// A client that has been started by [`Connect`].
///
/// When its connection ends, it stays and the server's entities stay as they were. Removing it leaves the server and
/// despawns them.
///
/// It dereferences to netrole's [`Client`], for `stats`, `prediction_stats`, `disconnect_reason`, `explain_rollback`,
/// `set_profiling`, `drain_downloads` and the like. The plugin updates that, and its methods for actors have no use here.
///
/// ```
/// # use bevy::prelude::*;
/// # use netrole_bevy::prelude::*;
/// fn leave_if_laggy(client: Res<NetClient>, mut commands: Commands) {
///     if client.stats().ping.as_secs() >= 1 {
///         commands.remove_resource::<NetClient>();
///     }
/// }
/// ```
#[derive(Resource)]
pub struct NetClient(Option<Box<ClientMachine>>);

#[expect(clippy::large_enum_variant, reason = "an app has one")]
enum Source {
    Server(Client),
    Replay(Playback),
}

pub(crate) struct ClientMachine {
    source: Source,
    pub(crate) types: Arc<Types>,
    pub(crate) ids: Arc<EntityIds>,
    scans: Vec<Scan>,
    /// The entities that this client owns.
    owned: BTreeMap<AnyId, Entity>,
    /// Its copy of the server's entity for it.
    own_entity: Option<Entity>,
    /// The predicted spawns that a rollback has disabled.
    unborn: Vec<Entity>,
    has_ticked: bool,
}

impl Side for NetClient {
    type Machine = ClientMachine;

    fn contents(&mut self) -> &mut Option<Box<ClientMachine>> {
        &mut self.0
    }
}

impl Machine for ClientMachine {
    fn entities(&mut self) -> Entities<'_> {
        ecs::Machine::entities(self.client_mut())
    }
}

impl ClientMachine {
    fn new(world: &mut World, types: Arc<Types>, source: Source) -> Self {
        let store = WorldStore::new(world, Arc::clone(&types), true);
        let (ids, scans) = (Arc::clone(store.ids()), types.scans(world));
        let mut machine = Self {
            source,
            types,
            ids,
            scans,
            owned: BTreeMap::new(),
            own_entity: None,
            unborn: Vec::new(),
            has_ticked: false,
        };
        machine.entities().set_ecs(store);
        machine
    }

    pub(crate) fn client(&self) -> &Client {
        match &self.source {
            Source::Server(client) => client,
            Source::Replay(playback) => playback.client(),
        }
    }

    pub(crate) fn client_mut(&mut self) -> &mut Client {
        match &mut self.source {
            Source::Server(client) => client,
            Source::Replay(playback) => playback.client_mut(),
        }
    }

    pub(crate) fn is_replay(&self) -> bool {
        matches!(self.source, Source::Replay(_))
    }

    pub(crate) fn own_entity(&self) -> Option<Entity> {
        self.own_entity
    }

    /// Has netrole look for writes to `from = owner` fields, before it sends them or a call.
    pub(crate) fn note_writable(&mut self) {
        if let Source::Server(client) = &mut self.source {
            for id in self.owned.keys() {
                ecs::client::note_writable(client, *id);
            }
        }
    }
}

impl NetClient {
    fn machine(&self) -> &ClientMachine {
        self.0.as_ref().expect("none of the game's code runs while netrole does")
    }

    /// This client's copy of its own [`ConnectedClient`](crate::ConnectedClient) entity, once it is connected.
    pub fn entity(&self) -> Option<Entity> {
        self.machine().own_entity
    }

    /// The entity that has an id, such as one in an error or a log.
    pub fn entity_of(&self, id: AnyId) -> Option<Entity> {
        self.machine().ids.entity_of(id)
    }
}

impl Deref for NetClient {
    type Target = Client;

    fn deref(&self) -> &Client {
        self.machine().client()
    }
}

impl DerefMut for NetClient {
    fn deref_mut(&mut self) -> &mut Client {
        self.0.as_mut().expect("none of the game's code runs while netrole does").client_mut()
    }
}
