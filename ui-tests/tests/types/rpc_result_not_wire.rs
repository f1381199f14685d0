use netrole::prelude::*;

struct Plain;

#[derive(Actor, Default)]
struct Pawn;

#[methods]
impl Pawn {
    #[rpc(server, reliable)]
    fn fire(&mut self, _cx: &mut Cx<Self>) -> Plain {
        Plain
    }
}

fn main() {}
