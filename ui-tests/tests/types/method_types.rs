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

    fn fallible(&mut self, _cx: &mut Cx<Self>) -> Result<(), String> {
        Ok(())
    }

    #[on(enter(true))]
    fn without_a_state(&mut self, _cx: &mut Cx<Self>) {}
}

fn main() {}
