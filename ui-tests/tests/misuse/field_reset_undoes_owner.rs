use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(from = owner, if = "net.owner", reset)]
    value: u8,
}

fn main() {}
