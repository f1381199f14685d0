#[derive(net::Actor, Default)]
#[actor(crate = "net")]
struct Pawn;

#[net::methods(crate = net)]
impl Pawn {
    #[net::rpc(server)]
    fn fire(&mut self, _cx: &mut net::Cx<Self>) {}

    #[net::on(tick)]
    #[net::simulated]
    fn tick(&mut self, cx: &mut net::Cx<Self>) {
        self.fire(cx);
    }
}

fn main() {}
