//! The actors, with Bevy's own vectors.

use bevy::math::{Quat, Vec3};
use netrole::prelude::*;

pub fn schema() -> Schema {
    Schema::new("orchard").with::<Picker>().with::<Apple>()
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

#[derive(Actor, Default)]
pub struct Apple {
    #[replicate(location, quantize(step = 0.01))]
    pub position: Vec3,
    #[replicate(interpolate, quantize(rotation, bits = 10))]
    pub rotation: Quat,
}
