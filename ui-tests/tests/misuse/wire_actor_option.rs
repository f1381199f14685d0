use netrole::prelude::*;

#[derive(Wire)]
struct Name {
    #[wire(notify = method)]
    text: String,
}

fn main() {}
