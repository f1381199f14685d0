use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn;

#[methods]
impl Drop for Pawn {
    fn drop(&mut self) {}
}

fn main() {}
