use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(quantize(unit, bits = 8))]
    value: f32,
}

fn main() {}
