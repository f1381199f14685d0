use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn;

#[methods]
impl Pawn {
    fn fire(&mut self, #[wire(max_len = 3)] _text: String) {}
}

fn main() {}
