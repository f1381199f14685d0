use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(if = "net.ownr")]
    value: u8,
}

fn main() {}
