//! When the plugin's work and the game's are done, and the states that they run in.

use bevy_ecs::prelude::*;
use bevy_ecs::schedule::ScheduleLabel;
use bevy_state::prelude::*;

/// The schedule for what a client predicts, such as movement and physics.
///
/// It runs once in each tick after `FixedMain`, on the server and on connected clients. When the server disagrees
/// with a client, that takes its predicted entities back and runs this again for each tick since. So its systems
/// should depend only on what is restored then, and change only entities that are [`Simulated`](crate::Simulated).
///
/// ```
/// # use bevy::prelude::*;
/// # use netrole_bevy::prelude::*;
/// fn fall(time: Res<Time>, mut bodies: Query<&mut Transform, With<Simulated>>) {
///     for mut body in &mut bodies {
///         body.translation.y -= time.delta_secs();
///     }
/// }
///
/// App::new().add_systems(Simulate, fall);
/// ```
#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
#[doc(alias("rollback", "prediction"))]
pub struct Simulate;

/// The plugin's systems, in the order of a frame.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum NetSystems {
    /// In `First`: components get their true values back after [`Self::Smooth`].
    Restore,
    /// In `PreUpdate`: state is applied, calls are triggered, and a misprediction is rolled back.
    Receive,
    /// In `RunFixedMainLoop`, in place of Bevy's own loop: `FixedMain` and [`Simulate`] run for each tick.
    Tick,
    /// Straight after that: a client's `interpolate` fields get the values to draw in this frame.
    Smooth,
    /// In `PostUpdate`: changes and calls are sent.
    Send,
}

/// The tick that is running, or that ran last.
///
/// ```
/// # use bevy::prelude::*;
/// # use netrole_bevy::prelude::*;
/// # fn play_footsteps() {}
/// let is_first_run = |tick: Res<NetTick>| !tick.is_replaying();
/// App::new().add_systems(Simulate, play_footsteps.run_if(is_first_run));
/// ```
#[derive(Resource, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct NetTick {
    number: u64,
    is_replaying: bool,
    is_simulating: bool,
}

impl NetTick {
    pub(crate) fn new(number: u64) -> Self {
        Self { number, ..Self::default() }
    }

    pub(crate) fn simulating(number: u64, is_replaying: bool) -> Self {
        Self { number, is_replaying, is_simulating: true }
    }

    /// By the server's count. A client that predicts is ahead, and has the number of the tick in which the server
    /// will take the same inputs.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// Whether [`Simulate`] is running for a tick that has run before.
    pub fn is_replaying(&self) -> bool {
        self.is_replaying
    }

    /// Whether [`Simulate`] is running.
    pub(crate) fn is_simulating(&self) -> bool {
        self.is_simulating
    }
}

/// Whether this app is a server.
#[derive(States, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ServerState {
    /// There is no [`NetServer`](crate::NetServer).
    #[default]
    Stopped,
    /// There is one.
    Running,
}

/// How far this app is as a client.
///
/// ```
/// # use bevy::prelude::*;
/// # use netrole_bevy::prelude::*;
/// fn say_why(client: Option<Res<NetClient>>) {
///     if let Some(reason) = client.as_ref().and_then(|client| client.disconnect_reason()) {
///         println!("{reason}");
///     }
/// }
///
/// App::new().add_systems(OnEnter(ClientState::Disconnected), say_why);
/// ```
#[derive(States, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ClientState {
    /// There is no [`NetClient`](crate::NetClient), or its connection has ended.
    #[default]
    Disconnected,
    /// It has yet to be admitted.
    Connecting,
    /// It can make calls. It stays so while it resumes, which `NetClient::is_resuming` tells.
    Connected,
}

/// Has a state become `wanted` at the next transition, unless it is so already.
pub(crate) fn enter<S: bevy_state::state::FreelyMutableState>(world: &mut World, wanted: S) {
    if *world.resource::<State<S>>() != wanted {
        world.resource_mut::<NextState<S>>().set(wanted);
    }
}
