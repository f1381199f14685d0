use netrole::prelude::*;

#[derive(Actor, Default)]
#[actor(predicted = always)]
struct Pawn {
    #[replicate(predict)]
    value: u8,
}

fn main() {}
