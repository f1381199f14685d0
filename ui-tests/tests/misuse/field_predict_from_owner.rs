use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(predict, from = owner)]
    value: u8,
}

fn main() {}
