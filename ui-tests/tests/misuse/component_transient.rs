#[derive(netrole::Replicate, Default)]
struct Purse {
    #[replicate(transient)]
    gold: u32,
}

fn main() {}
