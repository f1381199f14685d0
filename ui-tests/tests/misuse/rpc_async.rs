use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn;

#[methods]
impl Pawn {
    #[rpc(server, reliable)]
    async fn fire(&mut self, _cx: &mut Cx<'_, Self>) {}
}

fn main() {}
