use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn;

#[methods]
impl Pawn {
    #[rpc(server, reliable)]
    fn fire(_cx: &mut Cx<Self>) {}
}

fn main() {}
