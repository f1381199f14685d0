use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(notfy = on_value)]
    value: u8,
}

fn main() {}
