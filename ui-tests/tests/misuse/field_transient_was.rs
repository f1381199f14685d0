use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(transient, was = "coins")]
    gold: u32,
}

fn main() {}
