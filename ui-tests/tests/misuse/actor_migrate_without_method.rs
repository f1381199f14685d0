use netrole::prelude::*;

#[derive(Actor, Default)]
#[actor(migrate)]
struct Pawn;

fn main() {}
