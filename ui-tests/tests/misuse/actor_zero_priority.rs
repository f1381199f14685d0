use netrole::prelude::*;

#[derive(Actor, Default)]
#[actor(priority = 0)]
struct Pawn;

fn main() {}
