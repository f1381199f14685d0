use std::num::Wrapping;

use netrole::prelude::*;

#[derive(Wire)]
struct Own(u8);

impl From<Own> for Wrapping<u8> {
    fn from(own: Own) -> Self {
        Self(own.0)
    }
}

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(with = Own, interpolate)]
    value: Wrapping<u8>,
}

fn main() {}
