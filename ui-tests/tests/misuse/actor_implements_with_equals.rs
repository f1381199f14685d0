use netrole::prelude::*;

#[derive(Actor, Default)]
#[actor(implements = 3)]
struct Pawn;

fn main() {}
