use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn;

#[methods]
impl Pawn {
    #[on(tick)]
    fn hook(&mut self, _cx: &mut Cx<Self>, _dt: f32) {}
}

fn main() {}
