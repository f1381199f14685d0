use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate]
    #[persist]
    gold: u32,
}

fn main() {}
