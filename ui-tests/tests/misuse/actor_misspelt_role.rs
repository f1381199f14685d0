use netrole::prelude::*;

#[derive(Actor, Default)]
#[actor(remote_role = simulate)]
struct Pawn;

fn main() {}
