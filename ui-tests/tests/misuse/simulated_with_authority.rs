use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn;

#[methods]
impl Pawn {
    #[simulated]
    fn glide(&mut self, _cx: &mut Authority<Self>) {}
}

fn main() {}
