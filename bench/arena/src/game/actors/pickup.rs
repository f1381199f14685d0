//! Items, and the idle actors that hold them until a soldier takes them.

use std::time::Duration;

use glam::Vec3;
use netrole::prelude::*;

use crate::game::check::{Checked, Viewer, is_near};
use crate::game::map;
use crate::game::random::Random;

const LOOT_TIME: Duration = Duration::from_secs(20);

#[derive(Wire, Clone, Copy, Default, PartialEq)]
pub enum Goods {
    #[default]
    Scrap,
    Bandage,
    Grenade,
}

#[derive(Wire, Clone, Copy, Default, PartialEq)]
pub struct Item {
    pub goods: Goods,
    pub count: u8,
}

#[derive(Actor, Default)]
#[actor(cull_distance = 60.0, remote_role = dumb)]
pub struct Pickup {
    #[replicate(location, quantize(step = 0.05))]
    pub position: Vec3,
    #[replicate]
    pub item: Item,
    /// Picks the next pickup's place and item. Loot has none, since nothing replaces it.
    restock: Option<Random>,
}

impl Pickup {
    pub fn new(position: Vec3, random: &mut Random) -> Self {
        let goods = [Goods::Scrap, Goods::Bandage, Goods::Grenade][random.below(3)];
        let item = Item { goods, count: 1 + random.below(3) as u8 };
        Self { position, item, restock: Some(random.fork()) }
    }

    pub fn drop_loot<A>(cx: &mut Authority<A>, position: Vec3, item: Item) {
        let id = cx.spawn(Self { position, item, restock: None });
        cx.configure(id, |settings| settings.lifespan = Some(LOOT_TIME)).expect("it was spawned");
    }

    /// Another appears elsewhere, so that a long run does not empty the map.
    pub fn remove(&mut self, cx: &mut Authority<Self>) {
        if let Some(mut random) = self.restock.take() {
            cx.spawn(Self::new(map::pick_in_town(&mut random), &mut random));
        }
        let id = cx.id();
        cx.destroy(id).expect("it is running");
    }
}

impl Checked for Pickup {
    fn location(&self) -> Option<Vec3> {
        Some(self.position)
    }

    fn is_copy_of(&self, truth: &Self, _: Viewer) -> bool {
        is_near(self.position, truth.position, 0.05) && self.item == truth.item
    }
}
