//! Compares a client with the server at rest. It does not ask netrole what is relevant or visible.

use std::any::type_name;
use std::f32::consts::{PI, TAU};

use anyhow::{Context, Result, ensure};
use glam::Vec3;
use netrole::prelude::*;

use super::actors::{Creature, Grenade, Pickup, Player, Prop, Rocket, Soldier, Vehicle};

/// An actor this close to its cull distance may be on either side of it.
const SIGHT_TOLERANCE: f32 = 0.1;

/// What decides which fields of an actor a client gets.
#[derive(Clone, Copy)]
pub struct Viewer {
    pub team: u8,
    pub is_owner: bool,
}

/// A type whose actors remain when the game is at rest.
pub trait Checked: Actor {
    fn location(&self) -> Option<Vec3> {
        None
    }

    /// Whether this has the true value of each field that the viewer may see, and of no other.
    fn is_copy_of(&self, truth: &Self, viewer: Viewer) -> bool;
}

/// What a client should have in a field with a condition.
pub fn shown<T: Clone + Default>(is_visible: bool, truth: &T) -> T {
    if is_visible { truth.clone() } else { T::default() }
}

/// Within half a step, and what an `f32` loses at 1 km.
pub fn is_near(copy: Vec3, truth: Vec3, step: f32) -> bool {
    copy.abs_diff_eq(truth, step / 2.0 + 0.0002)
}

pub fn is_near_angle(copy: f32, truth: f32, bits: u32) -> bool {
    ((copy - truth + PI).rem_euclid(TAU) - PI).abs() <= TAU / (1 << bits) as f32 * 0.51
}

/// Fails with the first difference.
pub fn check(server: &Server, client: &Client) -> Result<()> {
    let id = client.id().filter(|_| client.is_connected()).context("it is not connected")?;
    let soldier = server.owned_by::<Soldier>(id).find_map(|soldier| server.get(soldier));
    let soldier = soldier.context("it has no soldier")?;
    for scene in [server.scene(), client.scene()] {
        let projectiles = scene.iter::<Rocket>().count() + scene.iter::<Grenade>().count();
        ensure!(projectiles == 0, "{projectiles} projectiles remain");
    }
    check_type::<Player>(server, client, soldier)?;
    check_type::<Soldier>(server, client, soldier)?;
    check_type::<Vehicle>(server, client, soldier)?;
    check_type::<Creature>(server, client, soldier)?;
    check_type::<Pickup>(server, client, soldier)?;
    check_type::<Prop>(server, client, soldier)
}

fn check_type<A: Checked>(server: &Server, client: &Client, soldier: &Soldier) -> Result<()> {
    let name = type_name::<A>().rsplit("::").next().unwrap_or_default();
    let mut found = 0;
    for (id, truth) in server.iter::<A>() {
        let cull_distance = server.settings_of(id).and_then(|settings| settings.cull_distance);
        let beyond_sight = match (truth.location(), cull_distance) {
            (Some(location), Some(limit)) => location.distance(soldier.position) - limit,
            _ => f32::NEG_INFINITY,
        };
        let Some(copy) = client.get(id) else {
            ensure!(beyond_sight > -SIGHT_TOLERANCE, "it lacks {name} {id:?}");
            continue;
        };
        ensure!(beyond_sight < SIGHT_TOLERANCE, "it has {name} {id:?}, which is out of range");
        let viewer = Viewer { team: soldier.team, is_owner: server.owner_of(id) == client.id() };
        ensure!(copy.is_copy_of(truth, viewer), "its {name} {id:?} differs from the server's");
        found += 1;
    }
    let extra = client.iter::<A>().count() - found;
    ensure!(extra == 0, "it has {extra} of {name} that the server has not");
    Ok(())
}
