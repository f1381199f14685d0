#[derive(net::Wire)]
#[wire(serde, crate = net)]
struct Name(String);

#[derive(net::Wire)]
#[wire(crate = net)]
struct Names(Vec<Name>);

fn main() {}
