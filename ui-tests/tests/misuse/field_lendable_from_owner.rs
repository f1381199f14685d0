use netrole::prelude::*;

#[derive(Actor, Default)]
#[actor(lendable)]
struct Pawn {
    #[replicate(from = owner)]
    value: u8,
}

fn main() {}
