//! The whole game. The same code runs on the server and on every client.

use std::time::Duration;

use glam::{Vec2, vec2};
use netrole::prelude::*;

use crate::arena;

pub const RADIUS: f32 = 0.5;
pub const FULL_HEALTH: u8 = 100;
pub const BLAST_RADIUS: f32 = 2.5;
pub const CORPSE_TIME: Duration = Duration::from_secs(4);
const SPEED: f32 = 7.0;
/// The share of the way to the speed asked for that a pawn gets in a tick.
const GRIP: f32 = 0.2;
const BULLET_DAMAGE: u8 = 20;
const ROCKET_DAMAGE: f32 = 70.0;
const ROCKET_SPEED: f32 = 16.0;
const KNOCKBACK: f32 = 25.0;
/// In ticks.
const RIFLE_RELOAD: u8 = 15;
const LAUNCHER_RELOAD: u8 = 50;

pub fn schema() -> Schema {
    Schema::new("shooter").with::<Player>().with::<Pawn>().with::<Rocket>().with::<Pickup>()
}

/// What the screen shows for a moment.
pub enum Effect {
    Tracer { from: Vec2, to: Vec2 },
    Blast(Vec2),
    Hit,
    Hurt,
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
    #[wire(quantize(range = -1.0..=1.0, bits = 4))]
    pub stick: Vec2,
    #[wire(quantize(angle, bits = 12))]
    pub aim: f32,
    pub trigger: Trigger,
}

/// A line of the scoreboard. It lasts while its client is connected, and owns its pawns.
#[derive(Actor, Default)]
pub struct Player {
    #[replicate(max_len = 16)]
    pub name: String,
    #[replicate]
    pub colour: u8,
    #[replicate]
    pub kills: u16,
    #[replicate]
    pub deaths: u16,
    #[replicate]
    pub ping_ms: u16,
}

#[methods]
impl Player {
    /// Starts as far from everybody as it can.
    pub fn respawn(&mut self, cx: &mut Authority<Self>) {
        let room = |start: &Vec2| {
            living(cx).map(|(_, pawn)| pawn.position.distance(*start)).fold(f32::MAX, f32::min)
        };
        let position = arena::STARTS
            .into_iter()
            .max_by(|a, b| room(a).total_cmp(&room(b)))
            .unwrap_or_default();
        let (player, health) = (Some(cx.id()), FULL_HEALTH);
        let pawn =
            cx.spawn(Pawn { position, player, health, bullets: 20, rockets: 2, ..Pawn::default() });
        if let Some(client) = cx.owner() {
            cx.set_owner(pawn, cx.id())
                .and_then(|()| cx.set_viewer(client, pawn))
                .expect("all three are there");
        }
    }

    #[rpc(client, unreliable)]
    fn confirm_hit(&mut self, cx: &mut Cx<Self>) {
        cx.emit(Effect::Hit);
    }
}

#[derive(Actor, Default)]
#[actor(priority = 3.0)]
pub struct Pawn {
    #[replicate(location, predict, interpolate, rewind, quantize(step = 0.005))]
    pub position: Vec2,
    #[replicate(velocity, predict, quantize(step = 0.05))]
    velocity: Vec2,
    #[replicate(predict, interpolate, quantize(angle, bits = 8))]
    pub aim: f32,
    #[replicate(predict, if = "net.owner")]
    reload: u8,
    #[replicate(predict, if = "net.owner")]
    pub bullets: u8,
    #[replicate(predict, if = "net.owner")]
    pub rockets: u8,
    #[replicate(notify = on_health)]
    pub health: u8,
    #[replicate]
    pub player: Option<Id<Player>>,
    pub seconds_dead: f32,
}

fn living<'a, A>(cx: &'a Cx<A>) -> impl Iterator<Item = (Id<Pawn>, &'a Pawn)> {
    cx.iter::<Pawn>().filter(|(_, pawn)| pawn.health > 0)
}

#[methods]
impl Pawn {
    /// One tick of the player's input.
    #[rpc(server, predicted)]
    pub fn act(&mut self, cx: &mut Cx<Self>, input: Input) {
        self.slide(input.stick.clamp_length_max(1.0) * SPEED, cx.dt());
        self.aim = input.aim;
        self.reload = self.reload.saturating_sub(1);
        let direction = Vec2::from_angle(input.aim);
        match input.trigger {
            Trigger::Rifle if self.reload == 0 && self.bullets > 0 => {
                (self.bullets, self.reload) = (self.bullets - 1, RIFLE_RELOAD);
                self.shoot(cx, direction);
            }
            Trigger::Launcher if self.reload == 0 && self.rockets > 0 => {
                (self.rockets, self.reload) = (self.rockets - 1, LAUNCHER_RELOAD);
                cx.spawn(Rocket {
                    position: self.position,
                    velocity: direction * ROCKET_SPEED,
                    player: self.player,
                });
            }
            _ => {}
        }
    }

    fn slide(&mut self, wanted: Vec2, dt: f32) {
        self.velocity =
            self.velocity.move_towards(wanted, (self.velocity.distance(wanted) * GRIP).max(0.1));
        for axis in [Vec2::X, Vec2::Y] {
            let next = self.position + axis * self.velocity * dt;
            if arena::is_free(next, RADIUS) {
                self.position = next;
            } else {
                self.velocity -= axis * self.velocity;
            }
        }
    }

    fn shoot(&mut self, cx: &mut Cx<Self>, direction: Vec2) {
        let mut reach = arena::reach(self.position, direction);
        if let Some(mut cx) = cx.authority() {
            let hits = living(&cx).filter_map(|(id, _)| {
                let seen = cx.rewound(id)?.position;
                Some((arena::distance_to_circle(self.position, direction, seen, RADIUS)?, id))
            });
            if let Some((distance, victim)) =
                hits.filter(|hit| hit.0 < reach).min_by(|a, b| a.0.total_cmp(&b.0))
            {
                let (attacker, push) = (self.player, Vec2::ZERO);
                cx.defer(victim, move |victim, cx| victim.hurt(cx, BULLET_DAMAGE, push, attacker));
                reach = distance;
            }
        }
        self.show_shot(cx, self.position, self.position + direction * reach);
    }

    /// The owner shows its own shot at once, and the server shows it to the others.
    #[rpc(multicast, unreliable, skip_owner)]
    fn show_shot(
        &mut self,
        cx: &mut Cx<Self>,
        #[wire(quantize(step = 0.05))] from: Vec2,
        #[wire(quantize(step = 0.05))] to: Vec2,
    ) {
        cx.emit(Effect::Tracer { from, to });
    }

    fn hurt(
        &mut self,
        cx: &mut Authority<Self>,
        damage: u8,
        push: Vec2,
        attacker: Option<Id<Player>>,
    ) {
        if self.health == 0 {
            return;
        }
        self.health = self.health.saturating_sub(damage);
        self.velocity += push;
        let is_kill = self.health == 0;
        if let Some(attacker) = attacker.filter(|_| attacker != self.player) {
            cx.defer(attacker, move |attacker, cx| {
                attacker.kills = attacker.kills.saturating_add(is_kill.into());
                attacker.confirm_hit(cx);
            });
        }
        if let Some(player) = self.player.filter(|_| is_kill) {
            cx.defer(player, |player, cx| {
                player.deaths = player.deaths.saturating_add(1);
                cx.after(Duration::from_secs(2), Player::respawn);
            });
            let lasting = cx.configure(cx.id(), |settings| settings.lifespan = Some(CORPSE_TIME));
            lasting.and_then(|()| cx.tear_off(cx.id())).expect("it is running");
        }
    }

    /// Each machine lets its own copy of a corpse slide to a halt.
    #[simulated]
    #[on(tick)]
    fn lie_dead(&mut self, cx: &mut Cx<Self>) {
        if self.health == 0 {
            self.slide(Vec2::ZERO, cx.dt());
            self.seconds_dead += cx.dt();
        }
    }

    fn on_health(&mut self, cx: &mut Cx<Self>, old: u8) {
        if self.health < old && cx.owner().is_some() {
            cx.emit(Effect::Hurt);
        }
    }
}

/// It is sent once. From then on each machine flies its own, and only the server's does harm.
#[derive(Actor, Default)]
#[actor(temporary, always_relevant, lifespan = 4.0)]
pub struct Rocket {
    #[replicate(location, interpolate, quantize(step = 0.005))]
    pub position: Vec2,
    #[replicate(quantize(step = 0.01))]
    pub velocity: Vec2,
    #[replicate]
    player: Option<Id<Player>>,
}

#[methods]
impl Rocket {
    #[simulated]
    #[on(tick)]
    fn fly(&mut self, cx: &mut Cx<Self>) {
        let next = self.position + self.velocity * cx.dt();
        let strikes =
            |pawn: &Pawn| pawn.player != self.player && pawn.position.distance(next) < RADIUS;
        if arena::is_free(next, 0.1) && !living(cx).any(|(_, pawn)| strikes(pawn)) {
            self.position = next;
            return;
        }
        cx.emit(Effect::Blast(self.position));
        cx.destroy(cx.id()).expect("a temporary actor is any machine's to destroy");
        if let Some(mut cx) = cx.authority() {
            self.blast(&mut cx);
        }
    }

    fn blast(&self, cx: &mut Authority<Self>) {
        let exposed =
            living(cx).filter(|(_, pawn)| arena::is_in_sight(self.position, pawn.position));
        for (victim, away) in
            exposed.map(|(id, pawn)| (id, pawn.position - self.position)).collect::<Vec<_>>()
        {
            let (force, attacker) =
                (1.0 - (away.length() - RADIUS).max(0.0) / BLAST_RADIUS, self.player);
            if force > 0.0 {
                let (damage, push) =
                    (ROCKET_DAMAGE * force, away.normalize_or_zero() * KNOCKBACK * force);
                cx.defer(victim, move |victim, cx| victim.hurt(cx, damage as u8, push, attacker));
            }
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Goods {
    #[default]
    Health,
    Bullets,
    Rockets,
}

/// Every machine loads these itself, so only `is_taken` is ever sent.
#[derive(Actor, Default)]
pub struct Pickup {
    pub position: Vec2,
    pub goods: Goods,
    #[replicate]
    pub is_taken: bool,
}

/// The level actors, with their keys.
pub fn pickups() -> impl Iterator<Item = (u32, Pickup)> {
    let half = [
        (vec2(8.0, 2.5), Goods::Health),
        (vec2(14.5, 7.0), Goods::Bullets),
        (vec2(0.0, 4.5), Goods::Bullets),
        (vec2(11.0, -8.5), Goods::Rockets),
    ];
    let both =
        half.into_iter().flat_map(|(position, goods)| [(position, goods), (-position, goods)]);
    (0..).zip(both.map(|(position, goods)| Pickup { position, goods, is_taken: false }))
}

#[methods]
impl Pickup {
    #[on(tick)]
    fn offer(&mut self, cx: &mut Authority<Self>) {
        let near =
            living(cx).find(|(_, pawn)| pawn.position.distance(self.position) < 2.0 * RADIUS);
        let Some(pawn) =
            near.map(|(id, _)| id).filter(|_| !self.is_taken).and_then(|id| cx.get_mut(id))
        else {
            return;
        };
        let (stock, more, most) = match self.goods {
            Goods::Health => (&mut pawn.health, 50, FULL_HEALTH),
            Goods::Bullets => (&mut pawn.bullets, 15, 50),
            Goods::Rockets => (&mut pawn.rockets, 3, 9),
        };
        if *stock < most {
            (*stock, self.is_taken) = ((*stock + more).min(most), true);
            cx.after(Duration::from_secs(8), |pickup, _| pickup.is_taken = false);
        }
    }
}
