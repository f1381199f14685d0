use netrole::prelude::*;

#[derive(Wire)]
enum Tool {
    Hand,
    #[wire(fallback = Hand)]
    Axe,
}

fn main() {}
