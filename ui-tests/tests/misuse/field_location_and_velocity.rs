use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(location, velocity)]
    value: u8,
}

fn main() {}
