use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn;

#[methods]
impl Pawn {
    #[rpc(server, reliable)]
    fn fire(&mut self, _amount: u8, _cx: &mut Cx<Self>) {}
}

fn main() {}
