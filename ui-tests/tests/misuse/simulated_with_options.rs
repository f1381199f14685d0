use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn;

#[methods]
impl Pawn {
    #[simulated(always)]
    fn glide(&mut self, _cx: &mut Cx<Self>) {}
}

fn main() {}
