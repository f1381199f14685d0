use netrole::prelude::*;

#[derive(Actor, Default)]
#[actor(transient)]
struct Pawn {
    #[persist]
    gold: u32,
}

fn main() {}
