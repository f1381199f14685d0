use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(if)]
    value: u8,
}

fn main() {}
