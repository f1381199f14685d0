use std::num::Wrapping;

use netrole::prelude::*;

#[derive(Wire)]
struct Own(u8);

#[derive(Wire)]
struct Item {
    #[wire(with = Own)]
    value: Wrapping<u8>,
}

fn main() {}
