use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn {
    #[persist(max_len = 8)]
    name: String,
}

fn main() {}
