use netrole::prelude::*;

#[derive(Actor, Default)]
#[actor(lifespan)]
struct Pawn;

fn main() {}
