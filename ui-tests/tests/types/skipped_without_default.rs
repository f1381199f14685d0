use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn;

#[methods]
impl Pawn {
    fn load(&mut self, _cx: &mut Cx<Self>) -> Result<(), String> {
        Ok(())
    }
}

fn main() {}
