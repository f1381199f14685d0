use netrole::prelude::*;

#[derive(Actor, Default)]
struct Placed {
    #[replicate(location)]
    position: [f32; 2],
}

#[derive(Actor, Default)]
struct TwoPlaces {
    #[replicate(location)]
    position: [f32; 2],
    #[replicate(flatten)]
    inner: Placed,
}

#[derive(Actor, Default)]
struct Ticking;

#[methods]
impl Ticking {
    #[on(tick)]
    fn tick(&mut self, _cx: &mut Cx<Self>) {}
}

#[derive(Actor, Default)]
struct HoldsHooks {
    #[replicate(flatten)]
    inner: Ticking,
}

fn main() {}
