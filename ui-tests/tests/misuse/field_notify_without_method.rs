use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(notify)]
    value: u8,
}

fn main() {}
