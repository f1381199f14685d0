use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn;

#[methods]
impl Pawn {
    #[rpc(multicast, reliable)]
    fn fire(&mut self, _cx: &mut Cx<Self>) -> u8 {
        0
    }
}

fn main() {}
