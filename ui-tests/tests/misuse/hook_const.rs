use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn;

#[methods]
impl Pawn {
    #[on(tick)]
    const fn tick(&mut self, cx: &mut Cx<Self>) {
        cx.dt();
    }
}

fn main() {}
