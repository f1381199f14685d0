use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(was = coins)]
    gold: u32,
}

fn main() {}
