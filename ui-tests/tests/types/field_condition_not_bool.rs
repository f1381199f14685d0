use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(if = self.value)]
    value: u8,
}

fn main() {}
