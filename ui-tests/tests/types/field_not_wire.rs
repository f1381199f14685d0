use netrole::prelude::*;

#[derive(Default)]
struct Plain;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate]
    value: Plain,
}

fn main() {}
