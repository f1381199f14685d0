#[derive(netrole::Replicate, Default)]
struct Purse {
    #[replicate(since = 2)]
    gold: u32,
}

fn main() {}
