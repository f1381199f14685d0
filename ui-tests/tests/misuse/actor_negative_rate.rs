use netrole::prelude::*;

#[derive(Actor, Default)]
#[actor(update_rate = -1)]
struct Pawn;

fn main() {}
