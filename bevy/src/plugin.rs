//! Adds the plugin's systems to an app.

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_state::app::{AppExtStates, StatesPlugin};
use bevy_time::TimePlugin;

use crate::client::{self, LocalServer, NetClient};
use crate::components::{ConnectedClient, Session};
use crate::error::NetError;
use crate::machine::{self, Requests, SetInputs};
use crate::registry::{NetAppExt, Registry};
use crate::schedule::{ClientState, NetSystems, NetTick, ServerState, Simulate};
use crate::server::{self, NetServer};

/// Lets an app be a server or a client. It does nothing until a [`Serve`](crate::Serve) or a
/// [`Connect`](crate::Connect) is inserted.
///
/// Add it after `DefaultPlugins` or `MinimalPlugins`, since it adds Bevy's time and states if they are missing.
///
/// While the app is a server or a connected client, `FixedMain` runs once for each of netrole's ticks, at the server's
/// `tick_rate`.
///
/// ```
/// # use bevy::prelude::*;
/// # use netrole_bevy::prelude::*;
/// App::new().add_plugins((MinimalPlugins, NetrolePlugin::new("my game")));
/// ```
#[derive(Debug)]
pub struct NetrolePlugin {
    game: String,
}

impl NetrolePlugin {
    /// A server admits only clients that have the same name for the game.
    pub fn new(game: impl Into<String>) -> Self {
        Self { game: game.into() }
    }
}

impl Plugin for NetrolePlugin {
    fn build(&self, app: &mut App) {
        if !app.is_plugin_added::<TimePlugin>() {
            app.add_plugins(TimePlugin);
        }
        if !app.is_plugin_added::<StatesPlugin>() {
            app.add_plugins(StatesPlugin);
        }
        app.world_mut().get_resource_or_init::<Registry>().set_game(self.game.clone());
        server::observe(app.world_mut());
        client::observe(app.world_mut());
        let ticks = (NetSystems::Tick, NetSystems::Smooth).chain();
        app.replicate::<ConnectedClient>()
            .replicate::<Session>()
            .init_resource::<NetTick>()
            .init_resource::<Requests>()
            .init_resource::<SetInputs>()
            .init_state::<ServerState>()
            .init_state::<ClientState>()
            .add_message::<NetError>()
            .init_schedule(Simulate)
            .configure_sets(
                RunFixedMainLoop,
                RunFixedMainLoopSystems::FixedMainLoop.run_if(keeps_own_clock),
            )
            .configure_sets(
                RunFixedMainLoop,
                ticks
                    .after(RunFixedMainLoopSystems::FixedMainLoop)
                    .before(RunFixedMainLoopSystems::AfterFixedMainLoop),
            )
            .add_systems(First, client::restore.in_set(NetSystems::Restore))
            .add_systems(PreUpdate, receive.in_set(NetSystems::Receive))
            .add_systems(
                RunFixedMainLoop,
                (run_ticks.in_set(NetSystems::Tick), client::smooth.in_set(NetSystems::Smooth)),
            )
            .add_systems(PostUpdate, send.in_set(NetSystems::Send))
            .add_systems(Last, client::update_local_server.run_if(resource_exists::<LocalServer>));
    }
}

fn keeps_own_clock(server: Option<Res<NetServer>>, client: Option<Res<NetClient>>) -> bool {
    server.is_none() && !client.is_some_and(|client| client::is_ticking(&client))
}

fn receive(world: &mut World) {
    refuse_both(world);
    server::receive(world);
    client::receive(world);
    Requests::trigger_replies(world);
}

/// One world cannot hold both the originals and the copies.
fn refuse_both(world: &mut World) {
    let serves =
        world.contains_resource::<crate::Serve>() || world.contains_resource::<NetServer>();
    if serves
        && (world.remove_resource::<crate::Connect>().is_some()
            | world.remove_resource::<NetClient>().is_some())
    {
        NetError::NotStarted("this app is a server; to play on it too, use `Connect::host`".into())
            .report(world);
        client::receive(world);
    }
}

fn run_ticks(world: &mut World) {
    if server::run_ticks(world).or(client::run_ticks(world)).is_none() {
        machine::restore_timestep(world);
    }
}

fn send(world: &mut World) {
    server::send(world);
    client::send(world);
}
