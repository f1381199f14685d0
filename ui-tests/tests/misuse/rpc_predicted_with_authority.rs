use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn;

#[methods]
impl Pawn {
    #[rpc(server, predicted)]
    fn fire(&mut self, _cx: &mut Authority<Self>) {}
}

fn main() {}
