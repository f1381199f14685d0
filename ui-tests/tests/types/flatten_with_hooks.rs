use netrole::prelude::*;

#[derive(Actor, Default)]
struct Ticking;

#[methods]
impl Ticking {
    #[on(tick)]
    fn tick(&mut self, _cx: &mut Cx<Self>) {}
}

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(flatten)]
    inner: Ticking,
}

fn main() {}
