use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn;

#[methods]
impl Pawn {
    #[on(tick)]
    fn hook(&mut self, _cx: &mut Cx<Self>) -> bool {
        true
    }
}

fn main() {}
