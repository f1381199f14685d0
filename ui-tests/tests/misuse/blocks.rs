use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn;

impl Pawn {
    #[rpc(server, reliable)]
    fn fire(&mut self, _cx: &mut Cx<Self>) {}

    #[simulated]
    fn glide(&mut self) {}

    #[on(tick)]
    fn tick(&mut self) {}
}

#[methods(all)]
impl Drop for Pawn {
    fn drop(&mut self) {}
}

#[methods]
fn not_a_block() {}

fn main() {}
