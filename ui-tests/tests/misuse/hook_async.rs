use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn;

#[methods]
impl Pawn {
    #[on(tick)]
    async fn tick(&mut self, _cx: &mut Cx<Self>) {
        std::future::ready(()).await;
    }
}

fn main() {}
