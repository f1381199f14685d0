use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn;

async fn load() -> u8 {
    1
}

#[methods]
impl Pawn {
    #[rpc(server, reliable)]
    async fn fire(&mut self, _cx: &mut Authority<Self>) -> u8 {
        load().await
    }

    fn polls(&mut self, cx: &mut Cx<Self>) {
        let _ = self.fire(cx).poll();
    }

    async fn awaits(&mut self, cx: &mut Cx<'_, Self>) -> u8 {
        self.fire(cx).await
    }
}

fn main() {}
