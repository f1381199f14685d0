use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn;

#[methods]
impl Pawn {
    #[on(timer)]
    fn ring(&mut self, _cx: &mut Cx<Self>, _tune: &str) {}
}

fn main() {}
