use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(validate = check)]
    value: u8,
}

fn main() {}
