use netrole::prelude::*;

#[derive(Actor, Default)]
enum Pawn {
    #[default]
    Only,
}

fn main() {}
