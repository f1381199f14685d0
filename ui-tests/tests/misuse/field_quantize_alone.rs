use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(quantize)]
    value: f32,
}

fn main() {}
