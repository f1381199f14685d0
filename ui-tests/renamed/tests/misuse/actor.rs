#[derive(net::Actor, Default)]
#[actor(dormnt, crate = net)]
struct Pawn;

fn main() {
    net::Schema::new("test").with::<Pawn>();
}
