use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(since = 1.5)]
    gold: u32,
}

fn main() {}
