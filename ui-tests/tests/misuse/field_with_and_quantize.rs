use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(with = Own, quantize(step = 0.1))]
    value: f32,
}

fn main() {}
