use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(predict, from = owner)]
    decided_twice: f32,
    #[replicate(interpolate, tolerance = 0.1)]
    not_a_location: f32,
    #[replicate(location, interpolate, snap = 0)]
    position: [f32; 2],
}

#[methods]
impl Pawn {
    #[rpc(multicast, predicted)]
    fn not_for_the_server(&mut self, _cx: &mut Cx<Self>) {}

    #[rpc(server, reliable, predicted)]
    fn also_reliable(&mut self, _cx: &mut Cx<Self>) {}

    #[rpc(server, predicted)]
    fn with_authority(&mut self, _cx: &mut Authority<Self>) {}

    #[rpc(server, predicted)]
    fn unchanging(&self, _cx: &mut Cx<Self>) -> u8 {
        0
    }
}

fn main() {}
