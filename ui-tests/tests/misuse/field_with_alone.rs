use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(with)]
    value: f32,
}

fn main() {}
