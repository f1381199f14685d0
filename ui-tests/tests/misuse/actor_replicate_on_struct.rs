use netrole::prelude::*;

#[derive(Actor, Default)]
#[replicate]
struct Pawn;

fn main() {}
