use netrole::prelude::*;

#[derive(Actor, Default)]
#[actor(speed = 2.0)]
struct Pawn;

fn main() {}
