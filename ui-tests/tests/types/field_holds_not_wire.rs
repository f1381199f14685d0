use netrole::prelude::*;

#[derive(Default)]
struct Plain;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate]
    value: Vec<Plain>,
}

fn main() {}
