#[derive(net::Actor, Default)]
#[actor(crate = net)]
struct Pawn;

#[net::methods(krate = net)]
impl Pawn {
    #[net::rpc(server, reliable)]
    fn fire(&mut self, _cx: &mut net::Cx<Self>) {}
}

fn main() {}
