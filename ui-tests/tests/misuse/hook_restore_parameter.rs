use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn;

#[methods]
impl Pawn {
    #[on(restore)]
    fn ring(&mut self, _cx: &mut Cx<Self>, _version: u32) {}
}

fn main() {}
