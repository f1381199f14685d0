//! A physics engine that moves and knocks crates, and knows whether it was taken back to the right tick.

use netrole::{Id, Physics, PhysicsStep};

use super::rink::coast;
use super::{Beats, Crate, Slider};

#[derive(Default)]
pub struct Engine {
    /// The tick of the step that led to its state.
    stepped: u64,
    /// The rest does not go back. This is the latest tick that it has ever stepped.
    newest: u64,
    /// The tick from which on the client has predicted something, so that snapshots were taken.
    saved_from: Option<u64>,
    /// By how much the server's ticks are ahead of the client's.
    offset: u64,
    max_rollback_ticks: u64,
    /// Without pauses there is a step in every tick.
    may_skip: bool,
}

impl Engine {
    pub fn for_client(max_rollback_ticks: u64, may_skip: bool) -> Self {
        Self { max_rollback_ticks, may_skip, ..Self::default() }
    }

    fn check(&mut self, step: &PhysicsStep) {
        let (tick, last) = (step.tick(), self.stepped);
        // After a skip, the past ticks stand for others, and a rollback makes up for those left out.
        let offset = step.predicted_tick().wrapping_sub(tick);
        if std::mem::replace(&mut self.offset, offset) != offset {
            // A pause has ticks without steps, so the present may be later than the newest.
            let present = self.newest.max(tick.saturating_sub(1));
            self.saved_from = self.saved_from.map(|_| present);
        }
        if self.saved_from.is_some_and(|from| tick > from) {
            let follows = last + 1 == tick || (self.may_skip && last < tick);
            assert!(follows, "the engine steps tick {tick} from the state of {last}");
        }
        if step.is_replaying() {
            let depth = (self.newest + 1).saturating_sub(tick);
            assert!(depth <= self.max_rollback_ticks, "a rollback goes back {depth} ticks");
        } else {
            let has_members = step.simulated::<Slider>().next().is_some();
            self.saved_from = self.saved_from.or(Some(tick)).filter(|_| has_members);
            self.newest = tick;
        }
        self.stepped = tick;
    }
}

impl Physics for Engine {
    type Snapshot = u64;

    fn step(&mut self, step: &mut PhysicsStep) {
        let dt = step.dt();
        match step.resource_mut::<Beats>() {
            Some(beats) => beats.seconds[2] += f64::from(dt),
            None => self.check(step),
        }
        for id in step.simulated::<Crate>().collect::<Vec<_>>() {
            let Crate { position, speed, .. } = step.get_mut(id).unwrap();
            coast(position, speed, dt);
            knock(step, id);
        }
    }

    fn save(&self) -> u64 {
        self.stepped
    }

    fn restore(&mut self, stepped: &u64) {
        self.stepped = *stepped;
    }
}

/// A fast crate gives half of its speed to one that rests near it, which a client may not predict yet.
fn knock(step: &mut PhysicsStep, id: Id<Crate>) {
    let &mut Crate { position, speed, .. } = step.get_mut(id).unwrap();
    let is_hit =
        |other: &Crate| other.speed == 0.0 && (other.position[0] - position[0]).abs() < 0.3;
    let hit = step.iter::<Crate>().filter(|(_, other)| is_hit(other)).map(|(id, _)| id).min();
    let Some(hit) = hit.filter(|_| speed.abs() > 1.0) else { return };
    step.touch(hit);
    if step.simulates(hit) {
        for id in [id, hit] {
            step.get_mut(id).unwrap().speed = speed / 2.0;
        }
    }
}
