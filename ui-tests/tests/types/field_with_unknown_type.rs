use std::num::Wrapping;

use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(with = Own)]
    value: Wrapping<u8>,
}

fn main() {}
