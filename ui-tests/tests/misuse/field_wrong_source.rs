use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(from = server)]
    value: u8,
}

fn main() {}
