use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(max_len = 1.5)]
    value: u8,
}

fn main() {}
