#[derive(net::Actor, Default)]
#[actor(crate = 5)]
struct Pawn;

fn main() {}
