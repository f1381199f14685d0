use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(quantize(stepp = 0.1))]
    value: f32,
}

fn main() {}
