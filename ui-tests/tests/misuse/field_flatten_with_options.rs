use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(flatten, if = "net.owner")]
    value: u8,
}

fn main() {}
