use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(quantize(unit, bits = 2))]
    value: f32,
}

fn main() {}
