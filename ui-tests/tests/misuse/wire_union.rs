use netrole::prelude::*;

#[derive(Wire)]
union Either {
    a: u8,
}

fn main() {}
