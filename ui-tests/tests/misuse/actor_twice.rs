use netrole::prelude::*;

#[derive(Actor, Default)]
#[actor(temporary, temporary)]
struct Pawn;

fn main() {}
