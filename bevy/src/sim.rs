//! A game's own apps as a server and its clients, on a bad network and in virtual time.
//!
//! One seed decides every loss and delay, so a failure can be run again.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::time::Duration;

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_state::state::State;
use bevy_time::TimeUpdateStrategy;
use netrole::ecs::{Dialler, Network, Settling, Verifier, check_wait};
pub use netrole::sim::{Link, SimError, Traffic};
use netrole::{ClientConfig, ClientId, ServerConfig};

use crate::client::{self, Connect, NetClient};
use crate::components::NetId;
use crate::machine::Loan;
use crate::schedule::ClientState;
use crate::server::{NetServer, Serve};

const UNKNOWN: &str = "the client is not one of this simulation's";

/// A simulation. In each frame the server's app is updated, and then each client's.
///
/// Methods that take a [`ClientId`] panic unless this simulation's `connect` or `dial` returned it. The crate's front
/// page has an example.
pub struct Sim {
    game: Box<dyn Fn(&mut App)>,
    server: App,
    clients: BTreeMap<ClientId, App>,
    network: Network,
}

fn update(app: &mut App, dt: Duration) {
    app.insert_resource(TimeUpdateStrategy::ManualDuration(dt));
    app.update();
}

/// An app that has had its first frame, in which Bevy's clocks only start.
fn start(game: &dyn Fn(&mut App), role: impl Resource) -> App {
    let mut app = App::new();
    game(&mut app);
    app.insert_resource(role);
    app.finish();
    app.cleanup();
    update(&mut app, Duration::ZERO);
    app
}

#[track_caller]
fn server_of(app: &mut App) -> Mut<'_, NetServer> {
    app.world_mut()
        .get_resource_mut()
        .expect("the game must add `NetrolePlugin`, and leave the server running")
}

impl Sim {
    /// A simulation of a server without clients. `game` builds each app, and must add the
    /// [`NetrolePlugin`](crate::NetrolePlugin).
    ///
    /// # Panics
    ///
    /// If it does not.
    #[track_caller]
    pub fn new(game: impl Fn(&mut App) + 'static, config: ServerConfig, seed: u64) -> Self {
        let mut server = start(&game, Serve::new(config));
        let network = Network::new(&mut server_of(&mut server), seed);
        Self { game: Box::new(game), server, clients: BTreeMap::new(), network }
    }

    /// Adds a client, and runs until it is connected.
    ///
    /// # Errors
    ///
    /// If it is refused or times out.
    pub fn connect(&mut self, link: Link) -> Result<ClientId, SimError> {
        self.connect_with(link, ClientConfig::default())
    }

    /// [`Self::connect`], with options or other settings.
    ///
    /// # Errors
    ///
    /// If the client is refused or times out.
    pub fn connect_with(&mut self, link: Link, config: ClientConfig) -> Result<ClientId, SimError> {
        let id = self.dial(link, config);
        let reason =
            |sim: &Self| sim.client(id).get_resource::<NetClient>()?.disconnect_reason().cloned();
        self.run_until(|sim| {
            *sim.client(id).resource::<State<ClientState>>() == ClientState::Connected
                || reason(sim).is_some()
        })?;
        reason(self).map_or(Ok(id), |reason| Err(SimError::NotAdmitted(reason)))
    }

    /// Adds a client without waiting for it, so that it can join together with others.
    pub fn dial(&mut self, link: Link, config: ClientConfig) -> ClientId {
        self.add(link, |dialler| Connect::new(config, dialler.dial()))
    }

    /// [`Self::dial`], with a client that is [resumable](Connect::resumable).
    pub fn dial_resumable(&mut self, link: Link, config: ClientConfig) -> ClientId {
        self.add(link, |dialler| {
            Connect::resumable(config, move || Ok::<_, Infallible>(dialler.dial()))
        })
    }

    fn add(&mut self, link: Link, connect: impl FnOnce(Dialler) -> Connect) -> ClientId {
        let (id, dialler) = self.network.add(&mut server_of(&mut self.server), link);
        self.clients.insert(id, start(&self.game, connect(dialler)));
        id
    }

    /// Runs this many ticks, with one frame for each.
    pub fn run(&mut self, ticks: u32) {
        for _ in 0..ticks {
            let dt = self.network.until_tick(&server_of(&mut self.server));
            self.run_frame(dt);
        }
    }

    /// Updates every app once, `dt` later.
    pub fn run_frame(&mut self, dt: Duration) {
        let dt = self.network.advance(&mut server_of(&mut self.server), dt);
        for app in [&mut self.server].into_iter().chain(self.clients.values_mut()) {
            update(app, dt);
        }
    }

    /// Runs ticks until `is_done`, and returns how long that took.
    ///
    /// # Errors
    ///
    /// If it takes over ten simulated minutes.
    pub fn run_until(
        &mut self,
        mut is_done: impl FnMut(&Self) -> bool,
    ) -> Result<Duration, SimError> {
        let start = self.network.now();
        while !is_done(self) {
            check_wait(&self.network, start)?;
            self.run(1);
        }
        Ok(self.network.now() - start)
    }

    /// Runs until no state, call or acknowledgement is outstanding, then compares each client's components with the
    /// server's. It works out relevancy and conditions afresh for that.
    ///
    /// # Errors
    ///
    /// If a client differs, also by a write of its own, or the game never stops changing things.
    pub fn settle(&mut self) -> Result<(), SimError> {
        let mut settling = Settling::new(&self.network, &server_of(&mut self.server));
        loop {
            self.run(1);
            let mut server = Loan::<NetServer>::with_world(self.server.world_mut())
                .expect("a frame has just run");
            let mut clients = Vec::new();
            for (id, app) in &mut self.clients {
                client::restore(app.world_mut());
                clients
                    .extend(Loan::<NetClient>::with_world(app.world_mut()).map(|loan| (*id, loan)));
            }
            let connected = clients.iter().map(|(id, loan)| (*id, loan.client(), false));
            if settling.is_done(&self.network, &server.server, connected)? {
                let verifier = Verifier::new(&self.network, &mut server.server)?;
                return clients.iter_mut().try_for_each(|(id, loan)| {
                    let _mapping = loan.mapping();
                    verifier.check(*id, loan.client_mut())
                });
            }
        }
    }

    /// The simulated time since the start.
    pub fn elapsed(&self) -> Duration {
        self.network.now()
    }

    /// The server's world.
    pub fn server(&self) -> &World {
        self.server.world()
    }

    /// The server's world.
    pub fn server_mut(&mut self) -> &mut World {
        self.server.world_mut()
    }

    /// A client's world.
    #[track_caller]
    pub fn client(&self, id: ClientId) -> &World {
        self.clients.get(&id).expect(UNKNOWN).world()
    }

    /// A client's world.
    #[track_caller]
    pub fn client_mut(&mut self, id: ClientId) -> &mut World {
        self.clients.get_mut(&id).expect(UNKNOWN).world_mut()
    }

    /// The server's entity for a client.
    ///
    /// # Panics
    ///
    /// If the client has not been admitted, or has left.
    #[track_caller]
    pub fn client_entity(&self, id: ClientId) -> Entity {
        self.server()
            .resource::<NetServer>()
            .client_entity(id)
            .expect("the client is not connected")
    }

    /// A client's copy of one of the server's entities, if it has one.
    #[track_caller]
    pub fn copy_of(&self, entity: Entity, client: ClientId) -> Option<Entity> {
        self.client(client)
            .get_resource::<NetClient>()?
            .entity_of(self.server().get::<NetId>(entity)?.get())
    }

    /// Changes a client's link in both directions. Packets on their way keep their delay.
    #[track_caller]
    pub fn set_link(&mut self, id: ClientId, link: Link) {
        self.network.set_links(id, link.clone(), link);
    }

    /// Has a client's connection fail at both ends at once, with whatever is on its way.
    #[track_caller]
    pub fn break_connection(&mut self, id: ClientId) {
        self.network.break_connection(id);
    }

    /// What has been sent over a client's link.
    #[track_caller]
    pub fn traffic(&self, id: ClientId) -> Traffic {
        self.network.traffic(id)
    }
}

impl std::fmt::Debug for Sim {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Sim")
            .field("seed", &self.network.seed())
            .field("elapsed", &self.elapsed())
            .finish_non_exhaustive()
    }
}
