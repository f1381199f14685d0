use netrole::prelude::*;

#[derive(Actor, Default)]
#[actor(always_relevant, owner_only)]
struct Pawn;

fn main() {}
