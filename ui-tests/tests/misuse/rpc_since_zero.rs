use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn;

#[methods]
impl Pawn {
    #[rpc(server, reliable, since = 0)]
    fn ring(&mut self, _cx: &mut Cx<Self>) {}
}

fn main() {}
