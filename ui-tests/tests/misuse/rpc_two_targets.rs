use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn;

#[methods]
impl Pawn {
    #[rpc(server, client, reliable)]
    fn fire(&mut self, _cx: &mut Cx<Self>) {}
}

fn main() {}
