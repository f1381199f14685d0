use netrole::prelude::*;

#[derive(Wire)]
enum Tool {
    Hand,
    #[wire(max_len = 8)]
    Axe,
}

fn main() {}
