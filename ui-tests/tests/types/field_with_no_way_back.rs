use std::num::Wrapping;

use netrole::prelude::*;

#[derive(Wire)]
struct Own(u8);

impl From<&Wrapping<u8>> for Own {
    fn from(value: &Wrapping<u8>) -> Self {
        Self(value.0)
    }
}

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(with = Own, max_len = 4)]
    value: Vec<Wrapping<u8>>,
}

fn main() {}
