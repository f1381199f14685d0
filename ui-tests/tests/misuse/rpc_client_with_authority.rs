use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn;

#[methods]
impl Pawn {
    #[rpc(client, reliable)]
    fn fire(&mut self, _cx: &mut Authority<Self>) {}
}

fn main() {}
