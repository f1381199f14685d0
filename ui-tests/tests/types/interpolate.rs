use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(interpolate)]
    name: String,
    #[replicate(interpolate, quantize(angle, bits = 8))]
    angles: Vec<f32>,
}

fn main() {}
