use netrole::prelude::*;

#[derive(Default)]
struct Plain;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(serde)]
    value: Plain,
}

fn main() {}
