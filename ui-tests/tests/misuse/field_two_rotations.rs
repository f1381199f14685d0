use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(rotation)]
    a: f32,
    #[replicate(rotation)]
    b: f32,
}

fn main() {}
