//! The game's types. Their methods assert what must hold whenever they run.

mod carousel;
mod chunk;
mod engine;
mod hourglass;
mod metronome;
mod parcel;
mod patched;
mod pawn;
mod purse;
mod rink;
mod unit;

use netrole::prelude::*;

pub use carousel::{Carousel, Horse};
pub use chunk::{Chunk, Ground, Rumbles};
pub use engine::Engine;
pub use hourglass::Hourglass;
pub use metronome::{Beats, Metronome};
pub use parcel::{Mark, Parcel};
pub use patched::{Balloon, Emblem, Toasts, VERSION};
pub use pawn::{Chatter, Cheat, Drifter, Keg, KegTags, Pawn, Referee, Runner, Spark};
pub use purse::{Deals, Purse};
pub use rink::{Crate, HasRink, Kicked, Pebble, Puck, Slider};
pub use unit::{
    Backpack, CONGESTED_PACKET, CULL_DISTANCE, Heard, INSIDERS, Orders, Planted, Rung,
    SmallestPacket, TEAM, TimerTokens, Unit, noise,
};

pub fn schema(has_rink: bool) -> Schema {
    let schema = Schema::new("soak").with::<Unit>().with::<Backpack>().with::<Referee>();
    let schema = schema.with::<Pawn>().with::<Spark>().with::<Keg>().with::<Runner>();
    let schema = schema.with::<Drifter>().with::<Carousel>().with::<Horse>();
    let schema = schema.with::<Metronome>().with::<Purse>().with::<Parcel>().with::<Chunk>();
    let schema = schema.with::<Balloon>().version(VERSION).accept_since(1);
    match has_rink {
        true => schema
            .with::<Slider>()
            .with::<Puck>()
            .with::<Crate>()
            .with::<Pebble>()
            .with::<Hourglass>(),
        false => schema,
    }
}

pub fn prepare_client(client: &mut Client, has_rink: bool) {
    client.insert_resource(Heard::default());
    client.insert_resource(Rumbles::default());
    client.insert_resource(Toasts::default());
    client.insert_resource(TimerTokens::default());
    client.insert_resource(KegTags::default());
    if has_rink {
        client.insert_resource(HasRink);
    }
}

pub fn prepare_server(server: &mut Server) {
    server.insert_resource(Orders::default());
    server.insert_resource(Chatter(0));
    server.insert_resource(Rung::default());
    server.insert_resource(TimerTokens::default());
    server.insert_resource(KegTags::default());
    server.set_physics(Engine::default());
}
