use netrole::prelude::*;

#[derive(Actor, Default)]
#[actor(remote_role = smart)]
struct Pawn;

fn main() {}
