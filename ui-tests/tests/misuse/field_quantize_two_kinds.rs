use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(quantize(step = 0.1, angle, bits = 8))]
    value: f32,
}

fn main() {}
