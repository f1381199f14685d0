use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn {
    #[actor(priority = 2.0)]
    value: u8,
}

fn main() {}
