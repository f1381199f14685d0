use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(location)]
    head: [f32; 2],
    #[replicate(location)]
    feet: [f32; 2],
}

fn main() {}
