use netrole::prelude::*;

#[methods]
fn fire() {}

fn main() {}
