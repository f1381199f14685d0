use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn;

impl Pawn {
    #[rpc(server, reliable)]
    async fn fire(&mut self, _cx: &mut Cx<Self>) {}
}

fn main() {}
