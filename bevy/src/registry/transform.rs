//! How a `Transform` is sent, unless the game has a struct of its own for it.

use bevy_math::{Quat, Vec3};
use bevy_transform::components::Transform;
use netrole::Replicate;

#[derive(Replicate)]
pub(super) struct SentTransform {
    #[replicate(location, predict, interpolate, rewind, quantize(step = 0.001))]
    translation: Vec3,
    #[replicate(rotation, predict, interpolate, rewind, quantize(rotation, bits = 12))]
    rotation: Quat,
    #[replicate(predict, interpolate, rewind, quantize(step = 0.001))]
    scale: Vec3,
}

impl Default for SentTransform {
    fn default() -> Self {
        Self::from(&Transform::IDENTITY)
    }
}

impl From<&Transform> for SentTransform {
    #[inline]
    fn from(&Transform { translation, rotation, scale }: &Transform) -> Self {
        Self { translation, rotation, scale }
    }
}

impl From<SentTransform> for Transform {
    #[inline]
    fn from(SentTransform { translation, rotation, scale }: SentTransform) -> Self {
        Self { translation, rotation, scale }
    }
}
