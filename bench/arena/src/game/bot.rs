//! Plays one client. It knows only what that client holds.

use glam::Vec2;
use netrole::prelude::*;

use super::actors::{Input, Pickup, Player, Soldier, Stance, Trigger};
use super::map;
use super::mode::is_playing;
use super::random::Random;

/// How fast the aim turns, in radians a tick.
const TURN_RATE: f32 = 0.15;
/// How far away an enemy is aimed at, in metres.
const ENGAGE_RANGE: f32 = 80.0;

/// What the bot does once, in one tick.
struct Actions {
    retarget: bool,
    launch: bool,
    loot: bool,
    use_slot: Option<usize>,
    mark: bool,
    line: Option<String>,
}

pub struct Bot {
    random: Random,
    /// Where it is going, from the middle of its town.
    waypoint: Vec2,
    stance: Stance,
    is_firing: bool,
    /// The drift of an unsteady hand, in yaw and pitch.
    sway: Vec2,
    aim: Vec2,
    target: Option<Id<Soldier>>,
}

impl Bot {
    pub fn new(seat: usize) -> Self {
        let mut random = Random::new(2000 + seat as u64);
        Self {
            waypoint: random.within(map::TOWN_RADIUS),
            stance: Stance::Standing,
            is_firing: false,
            sway: Vec2::ZERO,
            aim: Vec2::X,
            target: None,
            random,
        }
    }

    pub fn tick(&mut self, client: &mut Client) {
        if !is_playing(client.scene()) {
            return;
        }
        let actions = self.decide();
        let soldier = client.owned::<Soldier>().find(|id| is_alive(client, *id));
        if let Some(soldier) = soldier {
            self.fight(client, soldier, &actions);
        }
        let player = client.owned::<Player>().next().expect("play starts after joining");
        if let Some(line) = actions.line {
            let say = |player: &mut Player, cx: &mut Cx<Player>| {
                player.lines_said += 1;
                player.say(cx, line);
            };
            client.with(player, say).expect("it was just found");
        }
        let target = self.target.and_then(|id| client.get(id));
        if let Some(spot) = target.map(|target| target.position.truncate()).filter(|_| actions.mark)
        {
            client.with(player, |player, cx| player.mark(cx, spot)).expect("it was just found");
        }
    }

    /// Makes all random draws without a look at the world, so that every version of the library
    /// is given the same intentions, however soon its updates arrive.
    fn decide(&mut self) -> Actions {
        let random = &mut self.random;
        if random.every(4.0) {
            self.waypoint = random.within(map::TOWN_RADIUS);
        }
        if random.every(3.0) {
            self.stance = [Stance::Standing, Stance::Crouching, Stance::Sprinting][random.below(3)];
        }
        if random.every(if self.is_firing { 0.6 } else { 2.5 }) {
            self.is_firing = !self.is_firing;
        }
        self.sway = 0.9 * self.sway + random.within(0.03);
        let length = 5 + random.below(40);
        Actions {
            retarget: random.every(1.0),
            launch: random.every(15.0),
            loot: random.every(1.0),
            use_slot: random.every(6.0).then(|| random.below(60)),
            mark: random.every(5.0),
            line: random.every(90.0).then(|| random.letters(length)),
        }
    }

    fn fight(&mut self, client: &mut Client, id: Id<Soldier>, actions: &Actions) {
        let &Soldier { position, team, .. } = client.get(id).expect("it was just found");
        if actions.retarget {
            let enemies = client
                .iter::<Soldier>()
                .filter(|(id, other)| other.team != team && is_alive(client, *id));
            let distances = enemies.map(|(id, other)| (id, other.position.distance(position)));
            self.target = nearest(distances, ENGAGE_RANGE);
        }
        let mut pickup = None;
        if actions.loot {
            let pickups = client.iter::<Pickup>();
            let distances = pickups.map(|(id, pickup)| (id, pickup.position.distance(position)));
            pickup = nearest(distances, Soldier::REACH);
        }
        let seen = self.target.filter(|id| is_alive(client, *id)).and_then(|id| client.view(id));
        let input =
            self.steer(position.truncate(), seen.map(|view| view.position.truncate()), actions);
        let act = |soldier: &mut Soldier, cx: &mut Cx<Soldier>| {
            soldier.act(cx, input);
            if let Some(pickup) = pickup {
                soldier.take(cx, pickup);
            }
            if let Some(slot) =
                actions.use_slot.and_then(|slot| slot.checked_rem(soldier.inventory.len()))
            {
                soldier.use_item(cx, slot as u8);
            }
        };
        client.with(id, act).expect("it was just found");
    }

    fn steer(&mut self, position: Vec2, enemy: Option<Vec2>, actions: &Actions) -> Input {
        let way = map::nearest_town(position) + self.waypoint - position;
        let stick = if way.length() > 2.0 { way.normalize() } else { Vec2::ZERO };
        if let Some(wanted) = enemy.map_or(stick, |enemy| enemy - position).try_normalize() {
            self.aim = self.aim.rotate_towards(wanted, TURN_RATE);
        }
        let trigger = match enemy {
            Some(_) if actions.launch => Trigger::Launcher,
            Some(_) if self.is_firing => Trigger::Rifle,
            _ => Trigger::None,
        };
        let yaw = self.aim.to_angle() + self.sway.x;
        Input { stick, yaw, pitch: self.sway.y, stance: self.stance, trigger }
    }
}

/// A corpse is torn off, which gives the client authority over it.
fn is_alive(client: &Client, id: Id<Soldier>) -> bool {
    matches!(client.role_of(id), Role::AutonomousProxy | Role::SimulatedProxy)
}

fn nearest<T>(distances: impl Iterator<Item = (T, f32)>, limit: f32) -> Option<T> {
    let in_range = distances.filter(|(_, distance)| *distance < limit);
    in_range.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(item, _)| item)
}
