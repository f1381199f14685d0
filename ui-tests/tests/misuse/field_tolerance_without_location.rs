use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(interpolate, tolerance = 0.1)]
    value: u8,
}

fn main() {}
