use netrole::prelude::*;

#[derive(Actor, Default)]
#[actor(transient)]
struct Body;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(flatten)]
    body: Body,
}

fn main() {}
