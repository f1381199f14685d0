use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn;

#[methods]
impl Pawn {
    #[rpc(server, predicted, wait = 0.1)]
    fn run(&mut self, _: &mut Cx<Self>) {}
}

fn main() {}
