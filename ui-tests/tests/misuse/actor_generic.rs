use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn<T>(T);

fn main() {}
