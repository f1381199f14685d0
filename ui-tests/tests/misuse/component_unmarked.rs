use netrole::Replicate;

#[derive(Replicate, Default)]
struct Unmarked(u8);

fn main() {}
