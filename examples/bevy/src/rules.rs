//! The actors, with Bevy's own vectors.

use bevy::math::{Quat, Vec3};
use netrole::prelude::*;

pub fn schema() -> Schema {
    Schema::new("orchard").with::<Picker>().with::<Basket>().with::<Apple>()
}

#[derive(Actor, Default)]
pub struct Picker {
    #[replicate(location, predict, interpolate, quantize(step = 0.01))]
    pub position: Vec3,
    #[replicate]
    pub apples: u32,
}

#[methods]
impl Picker {
    #[rpc(server, predicted)]
    pub fn walk(&mut self, cx: &mut Cx<Self>, #[wire(quantize(unit, bits = 8))] direction: Vec3) {
        self.position += direction * 6.0 * cx.dt();
    }
}

/// Is attached to its picker, so its position is an offset.
#[derive(Actor, Default)]
pub struct Basket {
    #[replicate(location, interpolate, quantize(step = 0.01))]
    pub position: Vec3,
}

#[derive(Actor, Default)]
pub struct Apple {
    #[replicate(location, quantize(step = 0.01))]
    pub position: Vec3,
    #[replicate(interpolate, quantize(rotation, bits = 10))]
    pub rotation: Quat,
}
