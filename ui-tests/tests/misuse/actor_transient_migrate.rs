use netrole::prelude::*;

#[derive(Actor, Default)]
#[actor(transient, migrate = upgrade)]
struct Pawn;

fn main() {}
