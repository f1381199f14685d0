use netrole::prelude::*;

#[derive(Wire)]
#[wire(serde)]
struct Name(String);

fn main() {}
