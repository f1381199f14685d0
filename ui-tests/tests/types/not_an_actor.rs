use netrole::prelude::*;

#[derive(Actor)]
struct NoDefault;

struct Plain;

#[methods]
impl Plain {}

fn main() {}
