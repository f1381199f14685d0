use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn;

#[methods]
impl Pawn {
    #[on(timer, every = 2.0)]
    fn ring(&mut self, _cx: &mut Cx<Self>) {}
}

fn main() {}
