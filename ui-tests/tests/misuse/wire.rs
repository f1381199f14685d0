use netrole::prelude::*;

#[derive(Wire)]
struct Borrowed<'a>(&'a str);

#[derive(Wire)]
enum Never {}

#[derive(Wire)]
union Either {
    a: u8,
}

#[derive(Wire)]
#[wire(serde)]
struct Misplaced {
    #[wire(notify = method)]
    field: u8,
}

fn main() {}
