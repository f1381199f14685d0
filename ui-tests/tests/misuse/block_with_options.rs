use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn;

#[methods(all)]
impl Pawn {}

fn main() {}
