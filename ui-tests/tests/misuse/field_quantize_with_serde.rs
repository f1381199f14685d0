use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(quantize(step = 0.1), serde)]
    value: f32,
}

fn main() {}
