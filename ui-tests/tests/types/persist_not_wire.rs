use netrole::prelude::*;

#[derive(Default)]
struct Brain;

#[derive(Actor, Default)]
struct Pawn {
    #[persist]
    brain: Brain,
}

fn main() {}
