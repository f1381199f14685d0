//! The game's types. Their methods assert what must hold whenever they run.

mod pawn;
mod unit;

use netrole::prelude::*;

pub use pawn::{Chatter, Cheat, Drifter, Keg, KegTags, Pawn, Referee, Runner, Spark};
pub use unit::{Backpack, Heard, INSIDERS, Orders, Planted, TEAM, TimerTokens, Unit, noise};

pub fn schema() -> Schema {
    let schema = Schema::new("soak").with::<Unit>().with::<Backpack>().with::<Referee>();
    schema.with::<Pawn>().with::<Spark>().with::<Keg>().with::<Runner>().with::<Drifter>()
}

pub fn prepare_client(client: &mut Client) {
    client.insert_resource(Heard::default());
    client.insert_resource(TimerTokens::default());
    client.insert_resource(KegTags::default());
}

pub fn prepare_server(server: &mut Server) {
    server.insert_resource(Orders::default());
    server.insert_resource(Chatter(0));
    server.insert_resource(TimerTokens::default());
    server.insert_resource(KegTags::default());
}
