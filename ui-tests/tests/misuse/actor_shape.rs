use netrole::prelude::*;

#[derive(Actor, Default)]
enum Enum {
    #[default]
    Only,
}

#[derive(Actor, Default)]
struct Generic<T>(T);

#[derive(Actor, Default)]
#[replicate]
struct Swapped {
    #[actor(priority = 2.0)]
    field: u8,
}

fn main() {}
