use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(quantize(step = 0.1))]
    value: u8,
}

fn main() {}
