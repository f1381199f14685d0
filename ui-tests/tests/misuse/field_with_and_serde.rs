use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(with = Own, serde)]
    value: f32,
}

fn main() {}
