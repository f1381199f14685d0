use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(0.01)]
    value: u8,
}

fn main() {}
