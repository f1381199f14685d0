use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(from = client)]
    value: u8,
}

fn main() {}
