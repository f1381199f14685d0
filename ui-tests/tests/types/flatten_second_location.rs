use netrole::prelude::*;

#[derive(Actor, Default)]
struct Placed {
    #[replicate(location)]
    position: [f32; 2],
}

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(location)]
    position: [f32; 2],
    #[replicate(flatten)]
    inner: Placed,
}

fn main() {}
