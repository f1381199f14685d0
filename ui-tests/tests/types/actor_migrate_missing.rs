use netrole::prelude::*;

#[derive(Actor, Default)]
#[actor(migrate = upgrade)]
struct Pawn;

fn main() {}
