use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(owner_only)]
    value: u8,
}

fn main() {}
