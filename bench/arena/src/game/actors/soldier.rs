//! A player's pawn: predicted movement, a lag-compensated rifle, and an inventory.

use std::time::Duration;

use glam::{Vec2, Vec3};
use netrole::prelude::*;

use super::{Effect, Goods, Grenade, Item, Pickup, Player, Rocket};
use crate::game::check::{Checked, Viewer, is_near, is_near_angle, shown};
use crate::game::map;

const FULL_HEALTH: u8 = 100;
const MAGAZINE: u8 = 30;
const INVENTORY_SLOTS: usize = 12;
const RIFLE_RANGE: f32 = 120.0;
const RIFLE_DAMAGE: u8 = 20;
const BODY_RADIUS: f32 = 0.4;
/// In m/s².
const ACCELERATION: f32 = 25.0;
const CORPSE_TIME: Duration = Duration::from_secs(4);

#[derive(Wire, Clone, Copy, Default, PartialEq)]
pub enum Stance {
    #[default]
    Standing,
    Crouching,
    Sprinting,
}

#[derive(Wire, Clone, Copy, Default, PartialEq)]
pub enum Trigger {
    #[default]
    None,
    Rifle,
    Launcher,
}

#[derive(Wire, Clone, Copy, Default)]
pub struct Input {
    #[wire(quantize(range = -1.0..=1.0, bits = 6))]
    pub stick: Vec2,
    #[wire(quantize(angle, bits = 12))]
    pub yaw: f32,
    #[wire(quantize(angle, bits = 12))]
    pub pitch: f32,
    pub stance: Stance,
    pub trigger: Trigger,
}

#[derive(Actor, Default)]
#[actor(priority = 3.0, cull_distance = 300.0)]
pub struct Soldier {
    #[replicate(location, predict, interpolate, rewind, quantize(step = 0.01))]
    pub position: Vec3,
    #[replicate(velocity, predict, quantize(step = 0.01))]
    velocity: Vec2,
    #[replicate(predict, interpolate, quantize(angle, bits = 10))]
    yaw: f32,
    #[replicate(predict, interpolate, quantize(angle, bits = 10))]
    pitch: f32,
    #[replicate(predict)]
    stance: Stance,
    /// Ticks until the next shot.
    #[replicate(predict, if = "net.owner")]
    cooldown: u8,
    #[replicate(predict, if = "net.owner")]
    rounds: u8,
    #[replicate(if = "net.owner", max_len = INVENTORY_SLOTS)]
    pub inventory: Vec<Item>,
    #[replicate(if = "net.in_group(self.team)", notify = on_health)]
    health: u8,
    #[replicate]
    pub team: u8,
    #[replicate]
    player: Option<Id<Player>>,
}

/// Who is responsible for damage.
#[derive(Clone, Copy)]
pub struct Attacker {
    player: Id<Player>,
    team: u8,
}

impl Soldier {
    /// How far away a pickup can be taken, in metres.
    pub const REACH: f32 = 4.0;

    pub fn new(position: Vec3, team: u8, player: Id<Player>) -> Self {
        let inventory = [(Goods::Grenade, 3), (Goods::Bandage, 2), (Goods::Scrap, 20)];
        Self {
            position,
            team,
            player: Some(player),
            health: FULL_HEALTH,
            rounds: MAGAZINE,
            inventory: inventory.map(|(goods, count)| Item { goods, count }).into(),
            ..Self::default()
        }
    }

    fn attacker(&self) -> Option<Attacker> {
        Some(Attacker { player: self.player?, team: self.team })
    }

    fn walk(&mut self, input: Input, dt: f32) {
        let speed = match input.stance {
            Stance::Crouching => 2.0,
            Stance::Standing => 4.5,
            Stance::Sprinting => 7.0,
        };
        let wanted = input.stick.clamp_length_max(1.0) * speed;
        self.velocity = self.velocity.move_towards(wanted, ACCELERATION * dt);
        self.position = map::ground(self.position.truncate() + self.velocity * dt);
        (self.yaw, self.pitch, self.stance) = (input.yaw, input.pitch, input.stance);
    }
}

#[methods]
impl Soldier {
    /// One tick of the player's input.
    #[rpc(server, predicted)]
    pub fn act(&mut self, cx: &mut Cx<Self>, input: Input) {
        self.walk(input, cx.dt());
        self.cooldown = self.cooldown.saturating_sub(1);
        let direction = Vec2::from_angle(input.yaw);
        match input.trigger {
            _ if self.cooldown > 0 => {}
            _ if self.rounds == 0 => (self.rounds, self.cooldown) = (MAGAZINE, 60),
            Trigger::Rifle => {
                (self.rounds, self.cooldown) = (self.rounds - 1, 3);
                self.shoot(cx, direction);
            }
            Trigger::Launcher => {
                self.cooldown = 45;
                cx.spawn(Rocket::new(self.position, direction, self.attacker()));
            }
            Trigger::None => {}
        }
    }

    fn shoot(&mut self, cx: &mut Cx<Self>, direction: Vec2) {
        let mut reach = RIFLE_RANGE;
        if let Some(mut cx) = cx.authority() {
            let mut victim = None;
            for (id, seen) in cx.iter_rewound::<Soldier>() {
                let offset = (seen.position - self.position).truncate();
                let along = offset.dot(direction);
                if along > 0.0 && along < reach && offset.perp_dot(direction).abs() < BODY_RADIUS {
                    (victim, reach) = (Some(id), along);
                }
            }
            if let (Some(victim), Some(attacker)) = (victim, self.attacker()) {
                cx.defer(victim, move |victim, cx| victim.hurt(cx, RIFLE_DAMAGE, attacker));
            }
        }
        self.show_shot(cx, map::ground(self.position.truncate() + direction * reach));
    }

    #[rpc(multicast, unreliable, skip_owner)]
    fn show_shot(&mut self, cx: &mut Cx<Self>, #[wire(quantize(step = 0.1))] _impact: Vec3) {
        cx.emit(Effect);
    }

    /// A death leaves a torn-off corpse and some loot.
    pub fn hurt(&mut self, cx: &mut Authority<Self>, damage: u8, attacker: Attacker) {
        if self.health == 0 || attacker.team == self.team {
            return;
        }
        self.health = self.health.saturating_sub(damage);
        let is_kill = self.health == 0;
        cx.defer(attacker.player, move |player, cx| player.count_hit(cx, is_kill));
        let Some(player) = self.player.filter(|_| is_kill) else { return };
        cx.defer(player, move |player, cx| player.count_death(cx, attacker.player));
        for item in self.inventory.iter().take(2) {
            Pickup::drop_loot(cx, self.position, *item);
        }
        let id = cx.id();
        cx.configure(id, |settings| settings.lifespan = Some(CORPSE_TIME)).expect("it is running");
        cx.tear_off(id).expect("it is running");
    }

    fn on_health(&mut self, cx: &mut Cx<Self>, old: u8) {
        if self.health < old {
            cx.emit(Effect);
        }
    }

    /// Another player may have been quicker, in which case nothing happens.
    #[rpc(server, reliable)]
    pub fn take(&mut self, cx: &mut Authority<Self>, id: Id<Pickup>) {
        let Some(pickup) = cx.get(id) else { return };
        if self.inventory.len() < INVENTORY_SLOTS
            && pickup.position.distance(self.position) < 2.0 * Self::REACH
        {
            self.inventory.push(pickup.item);
            cx.defer(id, Pickup::remove);
        }
    }

    #[rpc(server, reliable)]
    pub fn use_item(&mut self, cx: &mut Authority<Self>, slot: u8) {
        let Some(item) = self.inventory.get_mut(usize::from(slot)) else { return };
        item.count -= 1;
        match item.goods {
            Goods::Bandage => self.health = (self.health + 25).min(FULL_HEALTH),
            Goods::Grenade => {
                cx.spawn(Grenade::new(self.position, Vec2::from_angle(self.yaw), self.attacker()));
            }
            Goods::Scrap => {}
        }
        self.inventory.retain(|item| item.count > 0);
    }
}

impl Checked for Soldier {
    fn location(&self) -> Option<Vec3> {
        Some(self.position)
    }

    fn is_copy_of(&self, truth: &Self, viewer: Viewer) -> bool {
        is_near(self.position, truth.position, 0.01)
            && is_near(self.velocity.extend(0.0), truth.velocity.extend(0.0), 0.01)
            && is_near_angle(self.yaw, truth.yaw, 10)
            && is_near_angle(self.pitch, truth.pitch, 10)
            && (self.stance, self.team, self.player) == (truth.stance, truth.team, truth.player)
            && (self.cooldown, self.rounds)
                == shown(viewer.is_owner, &(truth.cooldown, truth.rounds))
            && self.inventory == shown(viewer.is_owner, &truth.inventory)
            && self.health == shown(viewer.team == truth.team, &truth.health)
    }
}
