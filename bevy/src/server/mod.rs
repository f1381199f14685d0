//! An app as a server.

mod clients;
mod explain;
mod frame;
mod originals;
mod rules;

use std::any::TypeId;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use bevy_ecs::prelude::*;
use bevy_math::Vec3;
use netrole::ecs::{self, Entities};
use netrole::transport::Listener;
use netrole::{ClientId, Options, Server, ServerConfig};

pub use clients::{ClientLeft, Login};
pub use explain::explain;

pub(crate) use frame::{receive, run_ticks, send};
pub(crate) use originals::{add_predicted, observe, sync};

use crate::components::{AlwaysRelevant, Replicated, Session};
use crate::machine::{EntityIds, Machine, Side, WorldStore};
use crate::registry::{Registry, Types};

type Listen = Box<dyn FnOnce(&mut Server) + Send + Sync>;

/// Insert this resource to start a server. In the next frame, a [`NetServer`] takes its place. If a server is running,
/// that frame stops it, and the one after starts the new one.
///
/// ```no_run
/// # use bevy::prelude::*;
/// # use netrole_bevy::prelude::*;
/// let listener = netrole_quic::listen_self_signed("0.0.0.0:7777")?;
/// App::new()
///     .add_plugins((MinimalPlugins, NetrolePlugin::new("game")))
///     .insert_resource(Serve::new(ServerConfig::default()).listen(listener))
///     .run();
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Resource)]
#[must_use]
pub struct Serve {
    config: ServerConfig,
    listeners: Vec<Listen>,
}

impl Serve {
    /// A server that nobody can reach yet.
    pub fn new(config: ServerConfig) -> Self {
        Self { config, listeners: Vec::new() }
    }

    /// Takes connections from one more listener, of any of netrole's drivers.
    pub fn listen(mut self, listener: impl Listener) -> Self {
        self.listeners.push(Box::new(|server| server.listen(listener)));
        self
    }
}

/// A running server. Removing it disconnects the clients, and leaves the game's entities as they are.
///
/// It dereferences to netrole's [`Server`], for `stats`, `set_paused`, `record`, `set_profiling`, `send_file`,
/// `shut_down` and the like. The plugin updates that, and its methods for actors have no use here.
///
/// ```
/// # use bevy::prelude::*;
/// # use netrole_bevy::prelude::*;
/// fn log_pings(server: Res<NetServer>, clients: Query<&ClientInfo>) {
///     for client in &clients {
///         println!("{:?}", server.stats(client.id).map(|stats| stats.link.ping));
///     }
/// }
/// ```
#[derive(Resource)]
pub struct NetServer(Option<Box<ServerMachine>>);

pub(crate) struct ServerMachine {
    pub(crate) server: Server,
    pub(crate) types: Arc<Types>,
    pub(crate) ids: Arc<EntityIds>,
    clients: clients::Clients,
    changes: originals::Changes,
    frame: ecs::server::Frame,
    /// Whether this frame has had any time.
    has_time: bool,
    /// The entity that has [`Session`].
    session: Entity,
}

/// The question that [`NetServer::set_sight_test`] answers.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Sight {
    /// The entity that a client looks through.
    pub viewer: Entity,
    /// Where that is.
    pub eye: Vec3,
    /// The entity in question.
    pub entity: Entity,
    /// Where that is.
    pub location: Vec3,
}

impl Side for NetServer {
    type Machine = ServerMachine;

    fn contents(&mut self) -> &mut Option<Box<ServerMachine>> {
        &mut self.0
    }
}

impl Machine for ServerMachine {
    fn entities(&mut self) -> Entities<'_> {
        ecs::Machine::entities(&mut self.server)
    }
}

impl ServerMachine {
    pub(crate) fn session(&self) -> Entity {
        self.session
    }

    pub(crate) fn client_id(&self, client: Entity) -> Option<ClientId> {
        self.clients.id_of(client)
    }
}

fn spawn_session(world: &mut World) -> Entity {
    world.spawn((Session, Replicated, AlwaysRelevant)).id()
}

/// A game that clears its level despawns the session's entity too, since it cannot tell that from its own.
pub(crate) fn keep_session(world: &mut World) -> Option<()> {
    let session = crate::machine::get::<NetServer>(world)?.session;
    if world.get::<Replicated>(session).is_none() {
        let session = spawn_session(world);
        crate::machine::get::<NetServer>(world)?.session = session;
    }
    Some(())
}

impl NetServer {
    fn start(world: &mut World, Serve { config, listeners }: Serve) {
        let types = Registry::types(world);
        let (mut server, store) = (
            Server::new(types.schema(), config),
            WorldStore::new(world, Arc::clone(&types), false),
        );
        let ids = Arc::clone(store.ids());
        ecs::Machine::entities(&mut server).set_ecs(store);
        server.set_game_mode(clients::Gate::default(), &Options::new());
        for listen in listeners {
            listen(&mut server);
        }
        let session = spawn_session(world);
        let (changes, clients) =
            (originals::Changes::start(world, &types), clients::Clients::default());
        let machine = ServerMachine {
            server,
            types,
            ids,
            clients,
            changes,
            frame: Default::default(),
            has_time: false,
            session,
        };
        world.insert_resource(Self(Some(Box::new(machine))));
    }

    fn machine(&self) -> &ServerMachine {
        self.0.as_ref().expect("none of the game's code runs while netrole does")
    }

    /// The entity of an admitted client.
    pub fn client_entity(&self, client: ClientId) -> Option<Entity> {
        self.machine().clients.entity_of(client)
    }

    /// The entity that has an id, such as one in an error or a log.
    pub fn entity_of(&self, id: netrole::AnyId) -> Option<Entity> {
        self.machine().ids.entity_of(id)
    }

    /// A copy of an entity's component, with its `rewind` fields as a client saw them when it made its last input or
    /// call. `viewer` is the client's entity, or any that it owns.
    ///
    /// It goes back by `ServerConfig::max_rewind` at most. For a viewer that no client owns, and for a component that is
    /// not registered, it gives the present. `None` if the client cannot have had the component then.
    ///
    /// ```
    /// # use bevy::prelude::*;
    /// # use netrole_bevy::prelude::*;
    /// #[derive(Wire)]
    /// struct Shoot(Vec3);
    ///
    /// fn shoot(shot: On<FromClient<Shoot>>, server: Res<NetServer>, targets: Query<(Entity, &Transform)>, mut commands: Commands) {
    ///     for (target, now) in &targets {
    ///         let seen = server.rewound(shot.client, target, now);
    ///         if seen.is_some_and(|seen| seen.translation.distance(shot.call.0) < 0.5) {
    ///             commands.entity(target).despawn();
    ///         }
    ///     }
    /// }
    /// ```
    #[doc(alias("lag compensation"))]
    pub fn rewound<C: Component + Clone>(
        &self,
        viewer: Entity,
        entity: Entity,
        present: &C,
    ) -> Option<C> {
        let ServerMachine { server, types, ids, .. } = self.machine();
        let (id, mut copy) = (ids.id_of(entity)?, present.clone());
        let client = ids.id_of(viewer).and_then(|viewer| server.owner_of(viewer));
        match client.zip(ecs::component_index(types.schema(), TypeId::of::<C>())) {
            Some((client, index)) => {
                (types.component(index).rewind)(server, (id, index), client, &mut copy)
                    .then_some(copy)
            }
            None => Some(copy),
        }
    }

    /// Sets the game's own test of relevancy, such as line of sight. It is asked about entities that have a location and
    /// are within their cull distance, once per relevancy interval. It must not use this resource.
    pub fn set_sight_test(&mut self, test: impl Fn(&World, Sight) -> bool + Send + Sync + 'static) {
        Server::set_sight_test(self, move |scene, sighting| {
            let ask = |store: &WorldStore| {
                let [viewer, entity] =
                    [sighting.viewer, sighting.actor].map(|id| store.ids().entity_of(id));
                let (eye, location) = (sighting.eye.into(), sighting.location.into());
                Some(test(store.world(), Sight { viewer: viewer?, eye, entity: entity?, location }))
            };
            ecs::ecs_of(scene).and_then(ask).unwrap_or(false)
        });
    }
}

impl Deref for NetServer {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.machine().server
    }
}

impl DerefMut for NetServer {
    fn deref_mut(&mut self) -> &mut Server {
        &mut self.0.as_mut().expect("none of the game's code runs while netrole does").server
    }
}
