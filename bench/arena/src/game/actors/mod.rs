//! The eight actor types. Each also says what a client's copy of it must hold.

mod creature;
mod explosives;
mod pickup;
mod player;
mod prop;
mod soldier;
mod vehicle;

use netrole::Schema;

pub use creature::Creature;
pub use explosives::{Grenade, Rocket};
pub use pickup::{Goods, Item, Pickup};
pub use player::Player;
pub use prop::Prop;
pub use soldier::{Input, Soldier, Stance, Trigger};
pub use vehicle::Vehicle;

pub fn schema() -> Schema {
    Schema::new("game")
        .with::<Player>()
        .with::<Soldier>()
        .with::<Creature>()
        .with::<Vehicle>()
        .with::<Rocket>()
        .with::<Grenade>()
        .with::<Pickup>()
        .with::<Prop>()
}

/// An event for a client's screen or speakers. The benchmark has neither, so it carries nothing.
pub struct Effect;
