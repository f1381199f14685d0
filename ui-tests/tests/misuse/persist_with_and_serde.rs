use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn {
    #[persist(serde, with = u64)]
    gold: u32,
}

fn main() {}
