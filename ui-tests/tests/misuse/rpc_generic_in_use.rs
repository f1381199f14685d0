use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn;

#[methods]
impl Pawn {
    #[rpc(server, reliable)]
    fn fire<T>(&mut self, _cx: &mut Authority<Self>, _at: T) {}

    fn calls(&mut self, cx: &mut Cx<Self>) {
        self.fire(cx, 1);
    }
}

fn main() {}
