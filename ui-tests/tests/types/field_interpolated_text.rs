use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(interpolate)]
    value: String,
}

fn main() {}
