use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn;

#[methods]
impl Pawn {
    #[rpc(server, reliable)]
    fn fire(&mut self, _cx: Cx<Self>) {}
}

fn main() {}
