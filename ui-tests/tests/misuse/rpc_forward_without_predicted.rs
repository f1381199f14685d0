use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn;

#[methods]
impl Pawn {
    #[rpc(server, reliable, forward)]
    fn run(&mut self, _: &mut Cx<Self>) {}
}

fn main() {}
