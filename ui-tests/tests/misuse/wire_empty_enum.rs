use netrole::prelude::*;

#[derive(Wire)]
enum Never {}

fn main() {}
