use netrole::prelude::*;

#[derive(Default)]
struct Plain;

#[derive(Wire)]
struct Holder {
    part: Plain,
}

fn main() {}
