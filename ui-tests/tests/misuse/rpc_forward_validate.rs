use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn;

#[methods]
impl Pawn {
    #[rpc(server, predicted, forward, validate = is_fair)]
    fn run(&mut self, _: &mut Cx<Self>) {}
}

fn main() {}
