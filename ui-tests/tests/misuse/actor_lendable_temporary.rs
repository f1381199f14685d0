use netrole::prelude::*;

#[derive(Actor, Default)]
#[actor(lendable, temporary)]
struct Pawn {
    #[replicate]
    value: u8,
}

fn main() {}
