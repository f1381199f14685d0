use netrole::Replicate;

#[derive(Replicate, Default)]
struct Unmarked(u8);

#[derive(Replicate, Default)]
#[replicate(interpolate)]
struct OnTheType(#[replicate] f32);

#[derive(Replicate, Default)]
struct Notified(#[replicate(notify = on_change)] u8);

fn main() {}
