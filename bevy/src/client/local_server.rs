//! A server that runs inside a client's app.

use std::time::Duration;

use bevy_app::{App, Main};
use bevy_ecs::prelude::*;
use bevy_ecs::system::NonSendMarker;
use bevy_time::{Real, Time, TimeUpdateStrategy};
use netrole::ecs;
use netrole::memory::MemoryConnection;

use crate::server::NetServer;

/// The world of the server that [`Connect::host`](crate::Connect::host) runs. It has a frame at the end of each of this
/// app's, and stops when the [`NetClient`](crate::NetClient) is removed.
#[derive(Resource)]
pub struct LocalServer(World);

impl LocalServer {
    pub(super) fn new(mut app: App) -> Self {
        app.finish();
        app.cleanup();
        Self(std::mem::take(app.world_mut()))
    }

    /// Runs the first frame, and connects to the server that this has started.
    pub(super) fn start(&mut self) -> Option<MemoryConnection> {
        self.update(Duration::ZERO);
        Some(ecs::server::local_connection(&mut *self.0.get_resource_mut::<NetServer>()?))
    }

    /// Runs a last frame, in which the game sees its players go and its server stop.
    pub(super) fn stop(mut self) {
        self.0.remove_resource::<NetServer>();
        self.update(Duration::ZERO);
    }

    fn update(&mut self, dt: Duration) {
        self.0.insert_resource(TimeUpdateStrategy::ManualDuration(dt));
        // An empty app has no schedule.
        _ = self.0.try_run_schedule(Main);
        self.0.clear_trackers();
    }

    /// The server's world. Its entities are not those of this app.
    pub fn world(&self) -> &World {
        &self.0
    }

    /// The same, for what only a host may do, such as starting the match.
    pub fn world_mut(&mut self) -> &mut World {
        &mut self.0
    }
}

/// It stays on the main thread, since the server's world may have data that cannot leave that.
pub(crate) fn update_local_server(
    mut server: ResMut<LocalServer>,
    time: Res<Time<Real>>,
    _: NonSendMarker,
) {
    server.update(time.delta());
}
