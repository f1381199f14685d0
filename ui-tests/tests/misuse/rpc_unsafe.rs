use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn;

#[methods]
impl Pawn {
    #[rpc(server, reliable)]
    unsafe fn fire(&mut self, _cx: &mut Cx<Self>) {}

    fn calls(&mut self, cx: &mut Cx<Self>) {
        self.fire(cx);
    }
}

fn main() {}
