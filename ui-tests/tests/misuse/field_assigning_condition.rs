use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(if = "self.value = 3")]
    value: u8,
}

fn main() {}
