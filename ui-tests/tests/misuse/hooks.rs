use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn;

#[methods]
impl Pawn {
    #[on(tock)]
    fn typo(&mut self, _cx: &mut Cx<Self>) {}

    #[on()]
    fn no_event(&mut self, _cx: &mut Cx<Self>) {}

    #[on(enter)]
    #[on(begin_play(3))]
    fn states(&mut self, _cx: &mut Cx<Self>) {}

    #[on(tick)]
    fn extras(&mut self, _cx: &mut Cx<Self>, _dt: f32) -> bool {
        true
    }

    #[on(tick)]
    #[rpc(server, reliable)]
    fn both(&mut self, _cx: &mut Cx<Self>) {}

    #[simulated(always)]
    fn needs_the_server(&mut self, _cx: &mut Authority<Self>) {}
}

fn main() {}
