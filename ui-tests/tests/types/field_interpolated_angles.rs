use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(interpolate, quantize(angle, bits = 8))]
    value: Vec<f32>,
}

fn main() {}
