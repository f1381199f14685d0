use netrole::prelude::*;

#[derive(Actor, Default)]
#[actor(hidden = true)]
struct Pawn;

fn main() {}
