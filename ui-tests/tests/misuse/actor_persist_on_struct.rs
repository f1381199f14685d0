use netrole::prelude::*;

#[derive(Actor, Default)]
#[persist]
struct Pawn;

fn main() {}
