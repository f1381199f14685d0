use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn;

#[methods]
impl Pawn {
    #[rpc(server, reliable)]
    const fn fire(&mut self, cx: &mut Cx<Self>) {
        cx.dt();
    }
}

fn main() {}
