use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn;

#[methods]
impl Pawn {
    #[rpc(server, predicted, missing = guess)]
    fn run(&mut self, _: &mut Cx<Self>) {}
}

fn main() {}
