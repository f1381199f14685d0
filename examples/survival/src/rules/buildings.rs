//! What survivors build.

use glam::Vec2;
use netrole::prelude::*;

use super::{Item, Items, SIGHT, Survivor};

#[derive(Wire, Clone, Copy)]
pub enum Building {
    Wall,
    Chest,
}

impl Building {
    pub fn cost(self) -> (Item, u16) {
        match self {
            Self::Wall => (Item::Wood, 2),
            Self::Chest => (Item::Stone, 3),
        }
    }
}

#[derive(Actor, Default)]
#[actor(dormant, cull_distance = SIGHT)]
pub struct Wall {
    #[replicate(location)]
    pub position: Vec2,
    /// Nobody else can pull it down. The id still names that survivor after a restart.
    #[persist]
    pub builder: Option<Id<Survivor>>,
}

#[derive(Actor, Default)]
#[actor(cull_distance = SIGHT)]
pub struct Chest {
    #[replicate(location)]
    pub position: Vec2,
    /// Only for those who stand at it.
    #[replicate(if = "net.subscribed", reset)]
    pub items: Items,
}
