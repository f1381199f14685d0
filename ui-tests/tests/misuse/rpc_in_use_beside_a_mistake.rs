use netrole::Reply;
use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn;

#[methods]
impl Pawn {
    #[rpc(server, relible)]
    fn fire(&mut self, _cx: &mut Authority<Self>) {}

    #[rpc(server, reliable)]
    fn ask(&mut self, _cx: &mut Authority<Self>) -> u8 {
        1
    }

    fn fires(&mut self, cx: &mut Cx<Self>) {
        self.fire(cx);
    }

    fn asks(&mut self, cx: &mut Cx<Self>) -> Reply<u8> {
        self.ask(cx)
    }
}

fn main() {}
