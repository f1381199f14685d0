use netrole::prelude::*;

#[derive(Actor, Default)]
#[actor(priorty = 2.0, hiden)]
struct Pawn {
    #[replicate(reset)]
    first: u8,
    #[replicate(quantize(step = 0))]
    second: f32,
}

#[methods]
impl Pawn {
    #[rpc(server)]
    fn fire(&mut self, _cx: &mut Cx<Self>) {}

    #[on(tik)]
    fn hook(&mut self, _cx: &mut Cx<Self>) {}
}

fn main() {}
