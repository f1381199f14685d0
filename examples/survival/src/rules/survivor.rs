//! A player's body, and all that a player can do.

use std::f32::consts::FRAC_PI_4;
use std::time::Duration;

use glam::Vec2;
use netrole::SpawnOptions;
use netrole::prelude::*;

use super::{
    Bag, Boar, Building, Chest, Chunk, Item, Items, Raft, SIGHT, Wall, is_built_on, is_camp,
    is_free, middle_of_cell, near, slide,
};
use crate::island::CAMP;

pub const REACH: f32 = 2.5;
const SPEED: f32 = 5.0;
const FULL_HEALTH: u8 = 100;
const MOST_HUNGER: u8 = 100;
const HEARTBEAT: Duration = Duration::from_secs(3);

#[derive(Actor, Default)]
#[actor(cull_distance = SIGHT, priority = 3.0)]
pub struct Survivor {
    /// An offset from the raft, while it is aboard.
    #[replicate(location, predict, interpolate, quantize(step = 0.01))]
    pub position: Vec2,
    #[replicate(max_len = 16)]
    pub name: String,
    #[replicate]
    pub health: u8,
    #[replicate(if = "net.owner", since = 2)]
    pub hunger: u8,
    #[replicate(if = "net.owner")]
    pub bag: Option<Id<Bag>>,
    /// It sleeps where it stood while its player is away, as all do after a restart.
    #[replicate(transient)]
    pub is_awake: bool,
    open_chest: Option<Id<Chest>>,
}

#[methods]
impl Survivor {
    pub const RADIUS: f32 = 0.35;

    pub fn new(name: &str) -> Self {
        Self { name: name.to_owned(), position: CAMP, health: FULL_HEALTH, ..Self::default() }
    }

    /// It runs once in a survivor's life, and not again after a restore.
    #[on(begin_play)]
    fn wash_ashore(&mut self, cx: &mut Authority<Self>) {
        self.bag = cx.spawn_with(Bag::default(), SpawnOptions::new().owner(cx.id())).ok();
        self.heartbeat_after(cx, HEARTBEAT);
    }

    #[on(owner_changed)]
    fn wake_or_sleep(&mut self, cx: &mut Authority<Self>) {
        (self.is_awake, self.open_chest) = (cx.owner().is_some(), None);
    }

    #[on(timer)]
    fn heartbeat(&mut self, cx: &mut Authority<Self>) {
        self.heartbeat_after(cx, HEARTBEAT);
        // A player of version 1 has no way to eat.
        let can_eat = cx.owner().and_then(|client| cx.version_of(client)) >= Some(2);
        if can_eat && self.hunger == MOST_HUNGER {
            self.hurt(cx, 2);
        } else {
            self.hunger += u8::from(can_eat);
            self.health = FULL_HEALTH.min(self.health + 2);
        }
    }

    /// Whoever falls wakes up at the camp.
    pub fn hurt(&mut self, cx: &mut Authority<Self>, damage: u8) {
        self.health = self.health.saturating_sub(if self.is_awake { damage } else { 0 });
        if self.health == 0 {
            (self.health, self.hunger) = (FULL_HEALTH, 0);
            self.stand(cx, None, CAMP);
        }
    }

    fn stand(&mut self, cx: &mut Authority<Self>, raft: Option<Id<Raft>>, position: Vec2) {
        self.position = position;
        let id = cx.id();
        cx.set_base(raft.map(Id::any)).and_then(|()| cx.teleport(id)).expect("both are there");
    }

    fn raft(cx: &Cx<Self>) -> Option<Id<Raft>> {
        cx.downcast(cx.base_of(cx.id())?)
    }

    fn place(&self, cx: &Cx<Self>) -> Vec2 {
        Self::raft(cx).and_then(|raft| cx.to_world(raft, self.position)).unwrap_or(self.position)
    }

    fn items<'a>(&self, cx: &'a mut Authority<Self>) -> &'a mut Items {
        &mut self.bag.and_then(|bag| cx.get_mut(bag)).expect("a survivor keeps its bag").items
    }

    /// One tick of walking, or of paddling.
    #[rpc(server, predicted)]
    pub fn walk(
        &mut self,
        cx: &mut Cx<Self>,
        #[wire(quantize(range = -1.0..=1.0, bits = 4))] stick: Vec2,
    ) {
        let stick = stick.clamp_length_max(1.0);
        let Some(raft) = Self::raft(cx) else {
            self.position = slide(self.position, stick * SPEED * cx.dt(), Self::RADIUS, |place| {
                is_free(cx.scene(), place)
            });
            return;
        };
        if let Some(raft) = cx.authority().as_mut().and_then(|cx| cx.get_mut(raft)) {
            raft.strokes += stick;
        }
    }

    /// Has the player see into the chest at which it stands.
    #[on(tick)]
    fn look_around(&mut self, cx: &mut Authority<Self>) {
        let Some(client) = cx.owner() else { return };
        let chest = near::<Chest>(cx.scene(), self.place(cx), REACH);
        let before = std::mem::replace(&mut self.open_chest, chest);
        if before == chest {
            return;
        }
        if let Some(before) = before {
            cx.unsubscribe(client, before).expect("no chest is destroyed");
        }
        if let Some(chest) = chest {
            cx.subscribe(client, chest).expect("it was just found");
        }
    }

    fn can_reach(&self, cx: &mut Authority<Self>, target: &Vec2) -> bool {
        self.place(cx).distance(*target) <= REACH
    }

    /// Hits a boar, pulls down a wall of its own, or digs.
    #[rpc(server, reliable, validate = can_reach)]
    pub fn strike(&mut self, cx: &mut Authority<Self>, target: Vec2) {
        let cell = middle_of_cell(target);
        let found = if let Some(boar) = near::<Boar>(cx.scene(), target, 1.0) {
            cx.with(boar, Boar::kill).ok().map(|()| Item::Meat)
        } else if let Some(wall) = near::<Wall>(cx.scene(), cell, 0.5) {
            let is_own = cx.get(wall).is_some_and(|wall| wall.builder == Some(cx.id()));
            (is_own && cx.destroy(wall).is_ok()).then_some(Item::Wood)
        } else if is_camp(cell) || is_built_on(cx.scene(), cell) {
            None
        } else {
            Chunk::under(cx.scene(), cell)
                .and_then(|chunk| cx.with(chunk, |chunk, cx| chunk.dig(cx, cell)).ok()?)
        };
        if let Some(item) = found {
            self.items(cx).add(item, 1);
        }
    }

    #[rpc(server, reliable)]
    pub fn build(&mut self, cx: &mut Authority<Self>, building: Building, target: Vec2) {
        let (position, (item, count)) = (middle_of_cell(target), building.cost());
        if self.can_reach(cx, &target)
            && is_free(cx.scene(), position)
            && !is_built_on(cx.scene(), position)
            && !is_camp(position)
            && self.items(cx).take(item, count)
        {
            match building {
                Building::Wall => cx.spawn(Wall { position, builder: Some(cx.id()) }).any(),
                Building::Chest => cx.spawn(Chest { position, ..Chest::default() }).any(),
            };
        }
    }

    /// Empties the bag into the open chest, or if the bag is empty, the chest into it.
    #[rpc(server, reliable)]
    pub fn use_chest(&mut self, cx: &mut Authority<Self>) {
        let Some((chest, bag)) = self.open_chest.zip(self.bag) else { return };
        let carried = std::mem::take(self.items(cx));
        let stored = &mut cx.get_mut(chest).expect("no chest is destroyed").items;
        if carried == Items::default() {
            let stored = std::mem::take(stored);
            *self.items(cx) = stored;
        } else {
            stored.add_all(carried);
        }
        // Otherwise a client could see an item in both, or in neither.
        cx.send_together([chest.any(), bag.any()]).expect("both were just found");
    }

    /// Boards a raft that is near, or steps off it on to land.
    #[rpc(server, reliable)]
    pub fn board_or_land(&mut self, cx: &mut Authority<Self>) {
        let place = self.place(cx);
        if Self::raft(cx).is_some() {
            let mut around = (0..8u8)
                .map(|eighth| place + Vec2::from_angle(f32::from(eighth) * FRAC_PI_4) * 1.8);
            if let Some(shore) = around.find(|place| is_free(cx.scene(), *place)) {
                self.stand(cx, None, shore);
            }
        } else if let Some(raft) = near::<Raft>(cx.scene(), place, REACH) {
            let side = cx.to_local(raft, place).unwrap_or_default().clamp_length_max(0.5);
            self.stand(cx, Some(raft), side);
        }
    }

    #[rpc(server, reliable, since = 2)]
    pub fn eat(&mut self, cx: &mut Authority<Self>) {
        if self.items(cx).take(Item::Meat, 1) {
            self.hunger = self.hunger.saturating_sub(40);
        }
    }
}
