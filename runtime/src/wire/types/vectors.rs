//! glam's vectors and quaternions, as the arrays of their components.

use super::wire_via;
use crate::glams::for_each_glam;
use crate::wire::{BitReader, BitWriter, Capture, Malformed, Past, Quantizer, Rule, Shape, Wire};

macro_rules! vectors {
    ($($vector:ident: $array:ty),* $(,)?) => {$(
        wire_via!(
            [Q: Quantizer] math::$vector as $array, Q,
            |vector| vector.to_array(),
            |array| Some(Self::from_array(array))
        );
    )*};
}

for_each_glam! {
    vectors! {
        Vec2: [f32; 2], Vec3: [f32; 3], Vec3A: [f32; 3], Vec4: [f32; 4], Quat: [f32; 4],
        DVec2: [f64; 2], DVec3: [f64; 3], DVec4: [f64; 4], DQuat: [f64; 4],
        IVec2: [i32; 2], IVec3: [i32; 3], IVec4: [i32; 4],
        UVec2: [u32; 2], UVec3: [u32; 3], UVec4: [u32; 4],
        I16Vec2: [i16; 2], I16Vec3: [i16; 3], U16Vec2: [u16; 2], U16Vec3: [u16; 3],
        I64Vec2: [i64; 2], I64Vec3: [i64; 3], U64Vec2: [u64; 2], U64Vec3: [u64; 3],
    }
}
