use netrole::prelude::*;

#[derive(Actor, Default)]
#[actor(cull_distance = true)]
struct Pawn;

fn main() {}
