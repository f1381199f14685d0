use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn;

#[methods]
impl Pawn {
    #[on(tick)]
    #[rpc(server, reliable)]
    fn hook(&mut self, _cx: &mut Cx<Self>) {}
}

fn main() {}
