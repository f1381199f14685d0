//! The model's own geometry. Units stand on whole numbers and turn by right angles, so it is exact.

use std::f32::consts::FRAC_PI_2;

use netrole::prelude::*;

use super::actors::Unit;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Pose {
    pub position: [f32; 2],
    /// From x towards y, and under four.
    pub quarter_turns: u8,
}

impl Pose {
    pub fn at(position: [f32; 2]) -> Self {
        Self { position, quarter_turns: 0 }
    }

    /// The pose of what stands on this with the pose `own`.
    pub fn carry(self, own: Self) -> Self {
        let [x, y] = (0..self.quarter_turns).fold(own.position, |[x, y], _| [-y, x]);
        Self {
            position: [self.position[0] + x, self.position[1] + y],
            quarter_turns: (self.quarter_turns + own.quarter_turns) % 4,
        }
    }

    pub fn angle(self) -> f32 {
        f32::from(self.quarter_turns) * FRAC_PI_2
    }

    /// What netrole has worked out, without its errors of rounding. Anything further off stays as it is,
    /// and so equals no pose of the model's.
    pub fn of(position: Option<[f32; 2]>, angle: Option<f32>) -> Option<Self> {
        let turns = snap(angle? / FRAC_PI_2);
        let quarter_turns =
            if turns.fract() == 0.0 { turns.rem_euclid(4.0) as u8 } else { u8::MAX };
        Some(Self { position: position?.map(snap), quarter_turns })
    }

    pub fn held_and_drawn(client: &Client, id: Id<Unit>) -> [Option<Self>; 2] {
        [
            Self::of(client.location_of(id), client.rotation_of(id)),
            Self::of(client.view_location(id), client.view_rotation(id)),
        ]
    }
}

pub fn snap(value: f32) -> f32 {
    if (value - value.round()).abs() < 0.005 { value.round() } else { value }
}
