use std::num::Wrapping;

use netrole::prelude::*;

#[derive(Wire)]
struct Own(u8);

#[derive(Actor, Default)]
struct Pawn;

#[methods]
impl Pawn {
    #[rpc(server, reliable)]
    fn set(&mut self, _cx: &mut Cx<Self>, #[wire(with = Own)] _value: Wrapping<u8>) {}
}

fn main() {}
