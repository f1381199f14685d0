use netrole::Replicate;

#[derive(Replicate, Default)]
struct Notified(#[replicate(notify = on_change)] u8);

fn main() {}
