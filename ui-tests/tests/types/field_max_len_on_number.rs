use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(max_len = 4)]
    value: u8,
}

fn main() {}
