use netrole::prelude::*;

#[derive(Wire)]
enum Tool {
    Hand,
    #[wire(since = 2)]
    Axe,
}

fn main() {}
