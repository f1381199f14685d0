use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(quantize(angle, bits = 40))]
    value: f32,
}

fn main() {}
