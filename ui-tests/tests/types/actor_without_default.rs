use netrole::prelude::*;

#[derive(Actor)]
struct Pawn;

fn main() {}
