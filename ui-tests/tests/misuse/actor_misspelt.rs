use netrole::prelude::*;

#[derive(Actor, Default)]
#[actor(priorty = 2.0)]
struct Pawn;

fn main() {}
