//! The types that put every client on the server's timeline, and that only some games have.

use netrole::prelude::*;

use super::Beats;

/// A resource of each client in such a game.
pub struct HasRink;

/// An event of the move with this serial number.
pub struct Kicked(pub u32);

/// Each client has one, and predicts everybody's.
#[derive(Actor, Default)]
#[actor(always_relevant, predicted, transient)]
pub struct Slider {
    #[replicate(location, predict, interpolate, quantize(step = 0.01))]
    pub position: [f32; 2],
    #[replicate(predict)]
    pub is_braced: bool,
    /// How often the server has run `slide`, for its owner or in its place.
    pub slides: u64,
    last_kick: u32,
}

#[methods]
impl Slider {
    /// Nobody calls it. It gives the others different numbers in different versions.
    #[rpc(server, predicted, forward, since = 2)]
    fn spin(&mut self, _cx: &mut Cx<Self>) {
        panic!("a move was taken for another");
    }

    #[rpc(server, predicted, forward, missing = repeat, wait = 0)]
    pub fn slide(&mut self, cx: &mut Cx<Self>, stick: i8) {
        Beats::check_move(cx);
        self.slides += u64::from(cx.authority().is_some());
        self.position[0] += f32::from(stick) * 3.0 * cx.dt();
    }

    /// Only a stand-in ever lets go.
    #[rpc(server, predicted, missing = default, wait = 0.2)]
    pub fn brace(&mut self, cx: &mut Cx<Self>, is_braced: bool) {
        Beats::check_move(cx);
        self.is_braced = is_braced;
    }

    /// Without a target it throws a pebble.
    #[rpc(server, predicted)]
    pub fn kick(&mut self, cx: &mut Cx<Self>, serial: u32, target: Option<AnyId>, speed: i8) {
        if cx.authority().is_some() {
            let last = std::mem::replace(&mut self.last_kick, serial);
            assert!(last < serial, "a kick ran twice or out of order");
        }
        cx.emit(Kicked(serial));
        let speed = f32::from(speed);
        let Some(target) = target else {
            cx.spawn(Pebble { position: self.position, speed });
            return;
        };
        if let Some(id) = cx.downcast::<Puck>(target).filter(|id| !cx.is_lent(*id)) {
            if let Some(puck) = cx.get_mut(id).filter(|puck| !puck.is_bolted) {
                puck.speed = speed;
            }
        } else if let Some(id) = cx.downcast::<Crate>(target)
            && let Some(pushed) = cx.get_mut(id).filter(|pushed| !pushed.is_bolted)
        {
            (pushed.speed, pushed.last_kick) = (speed, serial);
        }
    }
}

pub(super) fn coast(position: &mut [f32; 2], speed: &mut f32, dt: f32) {
    position[0] += *speed * dt;
    *speed -= speed.clamp(-4.0 * dt, 4.0 * dt);
}

/// Its tick method moves it, unless it is lent.
#[derive(Actor, Default)]
#[actor(always_relevant, predicted, lendable)]
pub struct Puck {
    #[replicate(location, predict, interpolate, quantize(step = 0.01))]
    pub position: [f32; 2],
    #[replicate(predict, quantize(step = 0.01))]
    pub speed: f32,
    /// Only the server knows, so clients mispredict.
    #[persist]
    pub is_bolted: bool,
}

#[methods]
impl Puck {
    #[on(tick)]
    fn glide(&mut self, cx: &mut Cx<Self>) {
        if !cx.is_lent(cx.id()) {
            coast(&mut self.position, &mut self.speed, cx.dt());
        }
    }
}

/// The engine moves it.
#[derive(Actor, Default)]
#[actor(always_relevant, predicted = on_touch)]
pub struct Crate {
    #[replicate(location, predict, interpolate, quantize(step = 0.01))]
    pub position: [f32; 2],
    #[replicate(predict, quantize(step = 0.01))]
    pub speed: f32,
    /// No rollback restores it.
    #[replicate]
    pub last_kick: u32,
    #[persist]
    pub is_bolted: bool,
}

/// A member that a move spawns.
#[derive(Actor, Default)]
#[actor(always_relevant, predicted, lifespan = 0.7)]
pub struct Pebble {
    #[replicate(location, predict, interpolate, quantize(step = 0.01))]
    position: [f32; 2],
    #[replicate(predict, quantize(step = 0.01))]
    speed: f32,
}

#[methods]
impl Pebble {
    #[on(tick)]
    fn fly(&mut self, cx: &mut Cx<Self>) {
        coast(&mut self.position, &mut self.speed, cx.dt());
    }
}
