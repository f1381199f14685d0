//! The whole game. The same code runs on the server and on every client.

use glam::{Vec2, Vec3, vec3};
use netrole::glam033::{BodyCorrection, RigidBodyState};
use netrole::prelude::*;

use crate::physics::{self, BALL_RADIUS, HALF_KART, HALF_PITCH, Physics};

pub const RADIUS: f32 = 0.5;
pub const HALF_GOAL: f32 = 3.5;
pub const KART_REACH: f32 = 2.5;
const SPEED: f32 = 7.0;
const BALL_REACH: f32 = 1.0;
const KICK: Vec2 = Vec2::new(19.0, 4.5);
/// How long a new carrier is safe from tackles, and a kicked ball cannot be taken.
const SAFE_TICKS: [u8; 2] = [50, 12];

pub fn schema() -> Schema {
    Schema::new("soccer").with::<Match>().with::<Footballer>().with::<Ball>().with::<Kart>()
}

/// A client's choice: to simulate the ball into the present, or else to interpolate its past.
pub struct SimulatesBall(pub bool);

pub fn the<A: Actor, B>(cx: &Cx<B>) -> Option<Id<A>> {
    cx.iter().map(|(id, _)| id).next()
}

/// Blends the server's state, which a notify finds in the field, with the client's own.
fn correct<A>(cx: &Cx<A>, body: &mut RigidBodyState, local: &RigidBodyState) {
    let server = body.advanced(cx.age_of(cx.any_id()).unwrap_or_default());
    *body = BodyCorrection::default().apply(local, &server);
}

#[derive(Actor, Default)]
pub struct Match {
    /// Of the team that plays to the right, and of the other.
    #[replicate]
    pub goals: [u16; 2],
}

#[methods]
impl Match {
    #[simulated]
    #[on(tick)]
    fn step_physics(&mut self, cx: &mut Cx<Self>) {
        let (ball, kart, dt) = (the::<Ball, _>(cx), the::<Kart, _>(cx), cx.dt());
        let ball = ball.filter(|ball| Ball::is_simulated(cx, *ball));
        let mut ball_body = ball.and_then(|ball| cx.get(ball)).map(|ball| ball.body);
        let mut kart_body =
            kart.and_then(|kart| cx.get(kart)).map(|&Kart { mut body, throttle, steering }| {
                physics::drive(&mut body, throttle, steering, dt);
                body
            });
        let Some(physics) = cx.resource_mut::<Physics>() else { return };
        physics.step(dt, [ball_body.as_mut(), kart_body.as_mut()]);
        if let Some((ball, body)) = ball.and_then(|ball| cx.get_mut(ball)).zip(ball_body) {
            ball.body = body;
        }
        if let Some((kart, body)) = kart.and_then(|kart| cx.get_mut(kart)).zip(kart_body) {
            kart.body = body;
        }
    }

    #[on(tick)]
    fn referee(&mut self, cx: &mut Authority<Self>) {
        let Some(ball) = the::<Ball, _>(cx) else { return };
        let Some(place) = cx.location_of::<Vec3>(ball) else { return };
        if place.x.abs() > HALF_PITCH.x - 2.0 * BALL_RADIUS && place.y.abs() < HALF_GOAL {
            let goals = &mut self.goals[usize::from(place.x < 0.0)];
            *goals = goals.saturating_add(1);
            cx.defer(ball, |ball, cx| {
                ball.release(cx, Ball::default().body.position, Vec3::ZERO);
                cx.teleport(cx.id()).expect("it is running");
            });
        }
    }
}

/// Free, or attached to the footballer who carries it. Then its position is an offset from them.
#[derive(Actor)]
#[actor(priority = 4.0)]
pub struct Ball {
    #[replicate(location, interpolate, notify = on_body)]
    pub body: RigidBodyState,
    safe_ticks: u8,
    was_carried: bool,
}

impl Default for Ball {
    fn default() -> Self {
        Self {
            body: RigidBodyState { position: Vec3::Z * 4.0, ..Default::default() },
            safe_ticks: 0,
            was_carried: false,
        }
    }
}

#[methods]
impl Ball {
    #[simulated]
    fn is_simulated<A>(cx: &Cx<A>, ball: Id<Self>) -> bool {
        cx.base_of(ball).is_none() && cx.resource::<SimulatesBall>().is_none_or(|choice| choice.0)
    }

    fn on_body(&mut self, cx: &mut Cx<Self>, local: RigidBodyState) {
        let was_carried = std::mem::replace(&mut self.was_carried, cx.base_of(cx.id()).is_some());
        if Self::is_simulated(cx, cx.id()) && !was_carried {
            correct(cx, &mut self.body, &local);
        }
    }

    #[on(tick)]
    fn find_carrier(&mut self, cx: &mut Authority<Self>) {
        self.safe_ticks = self.safe_ticks.saturating_sub(1);
        let (place, carrier) =
            (cx.location_of::<Vec3>(cx.id()).unwrap_or_default(), cx.base_of(cx.id()));
        let on_foot = cx
            .iter::<Footballer>()
            .filter(|(id, footballer)| !footballer.is_driving && carrier != Some(id.any()));
        let mut near = on_foot.filter(|(_, footballer)| {
            footballer.position.extend(BALL_RADIUS).distance(place) < BALL_REACH
        });
        let taker = near.next().map(|(id, _)| id.any()).filter(|_| self.safe_ticks == 0);
        drop(near);
        if taker.is_some() {
            cx.set_base(taker).expect("a footballer is not attached to the ball");
            self.safe_ticks = SAFE_TICKS[0];
        }
        if let Some(carrier) =
            taker.or(carrier).and_then(|id| cx.get(cx.downcast::<Footballer>(id)?))
        {
            let feet = Vec2::from_angle(carrier.facing) * (RADIUS + BALL_RADIUS);
            self.body = RigidBodyState {
                position: feet.extend(BALL_RADIUS),
                rotation: self.body.rotation,
                ..Default::default()
            };
        }
    }

    fn release(&mut self, cx: &mut Authority<Self>, position: Vec3, linear_velocity: Vec3) {
        cx.set_base(None).expect("no base is always possible");
        let inside = (HALF_PITCH - BALL_RADIUS).extend(f32::MAX);
        self.body = RigidBodyState {
            position: position.clamp(-inside, inside),
            linear_velocity,
            rotation: self.body.rotation,
            ..Default::default()
        };
        self.safe_ticks = SAFE_TICKS[1];
    }
}

#[derive(Wire, Clone, Copy, Default)]
pub struct Input {
    #[wire(quantize(range = -1.0..=1.0, bits = 5))]
    pub stick: Vec2,
    pub kicks: bool,
}

#[derive(Actor, Default)]
pub struct Footballer {
    #[replicate(location, predict, interpolate, quantize(step = 0.005))]
    pub position: Vec2,
    #[replicate(velocity, predict, quantize(step = 0.05))]
    pub velocity: Vec2,
    #[replicate(predict, interpolate, quantize(angle, bits = 8))]
    pub facing: f32,
    #[replicate]
    pub is_driving: bool,
    #[replicate(max_len = 16)]
    pub name: String,
    /// It plays to the left.
    #[replicate]
    pub is_blue: bool,
}

#[methods]
impl Footballer {
    /// One tick of the player's input.
    #[rpc(server, predicted)]
    pub fn run(&mut self, cx: &mut Cx<Self>, input: Input) {
        if self.is_driving {
            return;
        }
        self.velocity = self.velocity.move_towards(input.stick.clamp_length_max(1.0) * SPEED, 0.8);
        self.position = (self.position + self.velocity * cx.dt())
            .clamp(RADIUS - HALF_PITCH, HALF_PITCH - RADIUS);
        if input.stick != Vec2::ZERO {
            self.facing =
                Vec2::from_angle(self.facing).rotate_towards(input.stick, 0.25).to_angle();
        }
        if let Some(mut cx) = cx.authority().filter(|_| input.kicks) {
            self.let_go(&mut cx, KICK);
        }
    }

    /// Sends the ball off at a speed ahead and upwards, if this footballer has it.
    fn let_go(&self, cx: &mut Authority<Self>, speed: Vec2) {
        if let Some(ball) = the::<Ball, _>(cx).filter(|ball| cx.base_of(*ball) == Some(cx.any_id()))
        {
            let ahead = Vec2::from_angle(self.facing);
            let (feet, velocity) =
                (self.position + ahead * (RADIUS + BALL_RADIUS), (ahead * speed.x).extend(speed.y));
            cx.defer(ball, move |ball, cx| ball.release(cx, feet.extend(BALL_RADIUS), velocity));
        }
    }

    #[rpc(server, reliable)]
    pub fn get_in_or_out(&mut self, cx: &mut Authority<Self>) {
        let Some((kart, place)) =
            the::<Kart, _>(cx).and_then(|kart| Some((kart, cx.location_of::<Vec2>(kart)?)))
        else {
            return;
        };
        let outcome = if self.is_driving {
            (self.position, self.is_driving) = (place + Vec2::Y * 1.5 * -place.y.signum(), false);
            cx.set_base(None).and(cx.clear_owner(kart))
        } else if cx.owner_of(kart).is_none() && place.distance(self.position) < KART_REACH {
            self.let_go(cx, Vec2::ZERO);
            (self.position, self.velocity, self.is_driving) = (Vec2::ZERO, Vec2::ZERO, true);
            cx.set_base(Some(kart.any())).and(cx.set_owner(kart, cx.id()))
        } else {
            return;
        };
        outcome.expect("both are there");
    }
}

/// Its driver owns it and writes its controls. Every machine drives its own copy by those.
#[derive(Actor)]
#[actor(priority = 2.0, update_rate = 15)]
pub struct Kart {
    #[replicate(location, interpolate, notify = on_body)]
    pub body: RigidBodyState,
    #[replicate(from = owner, quantize(range = -1.0..=1.0, bits = 4))]
    pub throttle: f32,
    #[replicate(from = owner, quantize(range = -1.0..=1.0, bits = 4))]
    pub steering: f32,
}

impl Default for Kart {
    fn default() -> Self {
        let position = vec3(0.0, HALF_PITCH.y - 2.0, HALF_KART.z);
        Self {
            body: RigidBodyState { position, ..Default::default() },
            throttle: 0.0,
            steering: 0.0,
        }
    }
}

#[methods]
impl Kart {
    fn on_body(&mut self, cx: &mut Cx<Self>, local: RigidBodyState) {
        correct(cx, &mut self.body, &local);
    }

    #[on(owner_changed)]
    fn stall(&mut self, _cx: &mut Authority<Self>) {
        (self.throttle, self.steering) = (0.0, 0.0);
    }
}
