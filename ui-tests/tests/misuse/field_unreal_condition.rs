use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(condition = "net.owner")]
    value: u8,
}

fn main() {}
