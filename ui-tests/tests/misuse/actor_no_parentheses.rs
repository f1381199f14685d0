use netrole::prelude::*;

#[derive(Actor, Default)]
#[actor = "fast"]
struct Pawn;

fn main() {}
