use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(location)]
    value: f32,
}

fn main() {}
