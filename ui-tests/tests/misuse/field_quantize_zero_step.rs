use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(quantize(step = 0.0))]
    value: f32,
}

fn main() {}
