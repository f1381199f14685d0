use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn;

#[methods]
impl Pawn {
    #[rpc(server, predicted)]
    fn fire(&self, _cx: &mut Cx<Self>) {}
}

fn main() {}
