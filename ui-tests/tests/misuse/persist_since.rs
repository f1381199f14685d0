use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn {
    #[persist(since = 2)]
    name: String,
}

fn main() {}
