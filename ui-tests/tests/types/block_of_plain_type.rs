use netrole::prelude::*;

struct Plain;

#[methods]
impl Plain {}

fn main() {}
