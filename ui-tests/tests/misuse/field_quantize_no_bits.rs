use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(quantize(range = 0.0..=1.0))]
    value: f32,
}

fn main() {}
