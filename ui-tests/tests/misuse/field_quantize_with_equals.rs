use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(quantize = 0.01)]
    value: f32,
}

fn main() {}
