use netrole::Replicate;

#[derive(Replicate, Default)]
#[replicate(interpolate)]
struct OnTheType(#[replicate] f32);

fn main() {}
