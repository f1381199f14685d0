use netrole::prelude::*;

#[derive(Wire)]
struct Edge(u8);

#[derive(Wire)]
struct Axe {
    #[wire(since = 2)]
    edge: Edge,
}

fn main() {}
