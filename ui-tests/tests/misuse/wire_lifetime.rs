use netrole::prelude::*;

#[derive(Wire)]
struct Name<'a>(&'a str);

fn main() {}
