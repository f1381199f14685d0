use netrole::prelude::*;

#[derive(Actor, Default)]
#[actor(predicted)]
struct Pawn {
    #[replicate]
    value: u8,
}

fn main() {}
