use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn;

impl Pawn {
    #[on(tick)]
    fn fire(&mut self, _cx: &mut Cx<Self>) {}
}

fn main() {}
