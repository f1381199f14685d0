use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(notify = missing)]
    value: u8,
}

fn main() {}
