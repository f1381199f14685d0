use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn;

#[methods]
impl Pawn {
    #[rpc(reliable)]
    fn no_target(&mut self, _cx: &mut Cx<Self>) {}

    #[rpc(server, client, reliable, unreliable)]
    fn too_much(&mut self, _cx: &mut Cx<Self>) {}

    #[rpc(server, relaible)]
    fn typo(&mut self, _cx: &mut Cx<Self>) {}

    #[rpc(server, reliable)]
    fn no_context(&mut self, _amount: u8) {}

    #[rpc(server, reliable)]
    async fn asynchronous<T>(&mut self, _cx: &mut Cx<'_, Self>) {}

    #[rpc(server, reliable, skip_owner, timeout = 3)]
    fn borrowed(&mut self, _cx: &mut Cx<Self>, _text: &str, #[cfg(all())] _extra: u8) {}

    #[rpc(client, reliable, validate = check)]
    fn on_a_client(&mut self, _cx: &mut Authority<Self>) {}

    #[rpc(multicast, reliable)]
    fn many_results(&mut self, _cx: &mut Cx<Self>) -> u8 {
        0
    }

    #[simulated]
    #[rpc(server, reliable)]
    fn simulated_on_the_server(&mut self, _cx: &mut Cx<Self>) {}

    fn not_an_rpc(&mut self, #[wire(max_len = 3)] _text: String) {}
}

fn main() {}
