//! A player's own actor, which runs, plays the ball, rides the turntable and gets into karts.

use glam::Vec2;
use netrole::Scene;
use netrole::prelude::*;

use super::{Ball, HALF_PITCH, Kart, Turntable, the};

const SPEED: f32 = 7.0;
const ACCELERATION: f32 = 48.0;
/// In radians a second.
const TURN_RATE: f32 = 15.0;
const TOUCH_REACH: f32 = Footballer::RADIUS + Ball::RADIUS;
const KICK_REACH: f32 = 1.5;
/// How much faster than its dribbler the ball leaves a touch.
const DRIBBLE: f32 = 1.3;
/// The speed ahead, and that upwards.
const KICK: Vec2 = Vec2::new(19.0, 4.5);

#[derive(Wire, Clone, Copy, Default)]
pub struct Input {
    #[wire(quantize(range = -1.0..=1.0, bits = 5))]
    pub stick: Vec2,
    pub kicks: bool,
}

/// The three predicted fields are relative to its base: the turntable, a kart, or none.
#[derive(Actor, Default)]
#[actor(predicted)]
pub struct Footballer {
    #[replicate(location, predict, interpolate, quantize(step = 0.005))]
    pub position: Vec2,
    #[replicate(velocity, predict, quantize(step = 0.01))]
    pub velocity: Vec2,
    #[replicate(rotation, predict, interpolate, quantize(angle, bits = 12))]
    pub facing: f32,
    #[replicate(max_len = 16)]
    pub name: String,
    /// It plays to the left.
    #[replicate]
    pub is_blue: bool,
}

/// How far a base is turned. The pitch is not.
fn angle_of(scene: Scene, base: Option<AnyId>) -> f32 {
    base.and_then(|base| scene.rotation_of(base)).unwrap_or_default()
}

/// The nearest place that is in no kart and no wall.
fn free_place(scene: Scene, mut place: Vec2) -> Vec2 {
    // An ellipse, so that a kart brushes a footballer aside and does not carry it along.
    let room = Kart::HALF_SIZE.truncate() + Footballer::RADIUS;
    for (kart, _) in scene.iter::<Kart>() {
        let offset = scene.to_local(kart, place).map(|offset| offset / room);
        if let Some(inside) = offset.filter(|offset| offset.length() < 1.0) {
            place = scene.to_world(kart, inside.normalize_or(Vec2::Y) * room).unwrap_or(place);
        }
    }
    place.clamp(Footballer::RADIUS - HALF_PITCH, HALF_PITCH - Footballer::RADIUS)
}

#[methods]
impl Footballer {
    pub const RADIUS: f32 = 0.5;

    /// The kart in which a footballer sits.
    pub fn kart(scene: Scene, id: Id<Self>) -> Option<Id<Kart>> {
        scene.downcast(scene.base_of(id)?)
    }

    /// One tick of the player's input. With `forward` the other clients run it too, kicks included.
    #[rpc(server, predicted, forward, missing = repeat, wait = 0)]
    pub fn run(&mut self, cx: &mut Cx<Self>, input: Input) {
        if Self::kart(cx.scene(), cx.id()).is_some() {
            return;
        }
        // The stick points across the screen, however the floor is turned.
        let floor = Vec2::from_angle(-angle_of(cx.scene(), cx.base_of(cx.id())));
        let stick = floor.rotate(input.stick.clamp_length_max(1.0));
        self.velocity = self.velocity.move_towards(stick * SPEED, ACCELERATION * cx.dt());
        self.position += self.velocity * cx.dt();
        if stick != Vec2::ZERO {
            let ahead = Vec2::from_angle(self.facing).rotate_towards(stick, TURN_RATE * cx.dt());
            self.facing = ahead.to_angle();
        }

        let wanted = self.place(cx);
        let place = free_place(cx.scene(), wanted);
        let under = cx.iter::<Turntable>().find(|(_, turntable)| turntable.is_under(place));
        let base = under.map(|(id, _)| id.any());
        if place != wanted || base != cx.base_of(cx.id()) {
            self.stand(cx, base, place);
        }
        self.play_ball(cx, input.kicks);
    }

    /// Where it is on the pitch. `location_of` would have it where it was before this move.
    fn place(&self, cx: &Cx<Self>) -> Vec2 {
        let base = cx.base_of(cx.id());
        base.and_then(|base| cx.to_world(base, self.position)).unwrap_or(self.position)
    }

    /// Puts it on `base` at a `place` on the pitch, facing and running the way it was.
    fn stand(&mut self, cx: &mut Cx<Self>, base: Option<AnyId>, place: Vec2) {
        let turn = angle_of(cx.scene(), cx.base_of(cx.id())) - angle_of(cx.scene(), base);
        self.position = base.and_then(|base| cx.to_local(base, place)).unwrap_or(place);
        self.velocity = Vec2::from_angle(turn).rotate(self.velocity);
        self.facing += turn;
        cx.set_base(base).expect("no base stands on a footballer");
    }

    /// The ball is predicted too, so a move may change it: a rollback restores both.
    fn play_ball(&self, cx: &mut Cx<Self>, kicks: bool) {
        let feet = self.place(cx).extend(Ball::RADIUS);
        let ahead = Vec2::from_angle(self.facing + angle_of(cx.scene(), cx.base_of(cx.id())));
        let Some(ball) = the::<Ball>(cx.scene()).and_then(|id| cx.get_mut(id)) else { return };
        let (distance, speed) = (ball.body.position.distance(feet), self.velocity.length());
        let is_getting_away = ball.body.linear_velocity.truncate().dot(ahead) >= speed;
        if kicks && distance < KICK_REACH {
            ball.strike((ahead * KICK.x).extend(KICK.y));
        } else if distance < TOUCH_REACH && !is_getting_away {
            ball.strike((ahead * speed * DRIBBLE).extend(0.0));
        }
    }

    /// It is no move, since only the server can say who gets a kart that two ask for.
    #[rpc(server, reliable)]
    pub fn get_in_or_out(&mut self, cx: &mut Authority<Self>) {
        let place = self.place(cx);
        let is_free_and_near = |(id, kart): &(Id<Kart>, &Kart)| {
            cx.owner_of(*id).is_none()
                && kart.body.position.truncate().distance(place) < Kart::REACH
        };
        let near = cx.iter().find(is_free_and_near).map(|(id, _)| id);
        if let Some(kart) = Self::kart(cx.scene(), cx.id()) {
            let beside = free_place(cx.scene(), place);
            self.stand(cx, None, beside);
            cx.clear_owner(kart).expect("it was just found");
        } else if let Some(kart) = near {
            (self.position, self.velocity, self.facing) = (Vec2::ZERO, Vec2::ZERO, 0.0);
            cx.set_base(Some(kart.any())).expect("it was just found");
            cx.set_owner(kart, cx.id()).expect("it was just found");
        }
    }

    /// Moves stop in a pause, but calls like this one still arrive.
    #[rpc(server, reliable)]
    pub fn ask_for_pause(&mut self, cx: &mut Authority<Self>, is_paused: bool) {
        cx.set_paused(is_paused);
    }
}
