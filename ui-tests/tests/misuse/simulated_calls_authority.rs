use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn;

#[methods]
impl Pawn {
    fn kill(&mut self, _cx: &mut Authority<Self>) {}

    #[simulated]
    fn cheat(&mut self, cx: &mut Cx<Self>) {
        self.kill(cx);
    }
}

fn main() {}
