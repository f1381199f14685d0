use netrole::prelude::*;

#[derive(Actor, Default)]
#[actor(since = 0)]
struct Pawn;

fn main() {}
