use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(reset)]
    value: u8,
}

fn main() {}
