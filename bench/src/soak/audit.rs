//! Checks of the server's own world, and of what clients' input and its timers did to that.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::time::Duration;

use netrole::prelude::*;
use netrole::{Error, Reply, ReplyError, Timer};

use super::actors::{Orders, Rung, TimerTokens, Unit};
use super::model::{Facts, Model};
use super::pose::{Pose, snap};

struct Alarm {
    unit: Id<Unit>,
    timer: Timer,
    /// The game times at which it may ring.
    due: RangeInclusive<f64>,
}

#[derive(Default)]
pub struct Audit {
    /// Each client's last valid write, since the last rest, to each unit that it took for its own.
    aims: BTreeMap<(Id<Unit>, ClientId), u32>,
    /// Each with the client that must answer, if that is sure.
    replies: Vec<(u32, Reply<u32>, Option<ClientId>)>,
    alarms: BTreeMap<u32, Alarm>,
    was_warned_of_dormancy: bool,
}

/// Some mistakes are part of a random game, but each report must have its cause.
fn check_error(error: &Error, model: &Model) {
    let is_unit = |actor: &AnyId, is_so: &dyn Fn(&Facts) -> bool| {
        let mut units = model.units.iter();
        units.any(|(id, facts)| id.any() == *actor && is_so(facts))
            || model.destroyed.iter().any(|id| id.any() == *actor)
    };
    let is_expected = match error {
        Error::Undeliverable { actor, rpc, .. } => {
            is_unit(actor, &|it| rpc == "Unit::ask" || it.settings.temporary)
        }
        Error::Unflushed { actor, .. } => is_unit(actor, &|it| it.settings.dormant),
        Error::CalledBeforeSetUp { actor, .. } => is_unit(actor, &|it| it.was_announced),
        Error::Panicked(actor) => is_unit(actor, &|_| true),
        _ => false,
    };
    assert!(is_expected, "the server reported: {error}");
}

impl Audit {
    pub fn expect_aim(&mut self, id: Id<Unit>, writer: ClientId, serial: u32) {
        self.aims.insert((id, writer), serial);
    }

    pub fn expect_reply(&mut self, serial: u32, reply: Reply<u32>, from: Option<ClientId>) {
        self.replies.push((serial, reply, from));
    }

    pub fn set_alarm(
        &mut self,
        server: &mut Server,
        model: &Model,
        unit: Id<Unit>,
        delay: Duration,
        serial: u32,
    ) {
        let set = |unit: &mut Unit, cx: &mut Authority<Unit>| {
            let timer = unit.ring_after(cx, delay, serial);
            *unit.alarms.entry(serial).or_insert(timer)
        };
        let timer = server.with(unit, set).unwrap();
        let due = model.clock.due(server.tick(), delay);
        self.alarms.insert(serial, Alarm { unit, timer, due });
    }

    /// A timer's handle holds over a restore only in an actor's field.
    pub fn note_restart(&mut self, server: &Server) {
        self.alarms.retain(|_, alarm| server.contains(alarm.unit));
        for (serial, alarm) in &mut self.alarms {
            alarm.timer = server.get(alarm.unit).unwrap().alarms[serial];
        }
    }

    pub fn cancel_alarm(&mut self, server: &mut Server) {
        if let Some((_, alarm)) = self.alarms.pop_last() {
            assert_eq!(
                server.cancel(alarm.timer),
                server.contains(alarm.unit),
                "what `cancel` says"
            );
        }
    }

    pub fn check_frame(&mut self, server: &mut Server, model: &Model) {
        model.clock.check_frame(server);
        let now = model.clock.at(server.tick());
        for error in server.drain_errors() {
            check_error(&error, model);
            self.was_warned_of_dormancy |= matches!(error, Error::Unflushed { .. });
        }
        let timers = server.resource::<TimerTokens>().unwrap().pending();
        assert_eq!(timers, model.units.len(), "the server has timers without actors");
        for (id, facts) in &model.units {
            let unit = server.get(*id).unwrap();
            assert_eq!(unit.aim.0, unit.server_aims, "the server's write to {id:?} was lost");
            let pose = Pose::of(server.location_of(*id), server.rotation_of(*id));
            assert_eq!(pose, Some(model.pose(*id)), "{id:?} on the server");
            let offset =
                facts.base.and_then(|base| server.to_local(base, model.pose(*id).position));
            let is_undone = offset.is_none_or(|it| it.map(snap) == facts.pose.position);
            assert!(is_undone, "`to_local` gives {offset:?} for {id:?}");
            assert_eq!(server.subscribers_of(*id), facts.subscribers, "the subscribers of {id:?}");
            assert_eq!(server.owner_of(*id), model.owner(*id), "{id:?} on the server");
            let is_overdue = facts.expiry.as_ref().is_some_and(|it| *it.end() <= now);
            assert!(!is_overdue, "{id:?} has outlived its lifespan");
        }
        for order in server.resource_mut::<Orders>().unwrap().0.drain(..) {
            let is_fresh =
                order.aim_at_run >= order.aim_at_call || model.contested.contains(&order.unit);
            assert!(is_fresh, "a call did not see its caller's write: {order:?}");
        }
        for (serial, tick) in server.insert_resource(Rung::default()).unwrap_or_default().0 {
            let alarm = self.alarms.remove(&serial).expect("a timer ran twice, or after `cancel`");
            let (before, time) = (model.clock.at(tick - 1), model.clock.at(tick));
            let is_on_time =
                before < time && *alarm.due.start() <= time && before < *alarm.due.end();
            assert!(is_on_time, "a timer for {:?} ran at {time}", alarm.due);
        }
        self.alarms.retain(|_, alarm| server.contains(alarm.unit));
        assert!(self.alarms.values().all(|alarm| *alarm.due.end() > now), "a timer never ran");
    }

    pub fn has_alarms(&self) -> bool {
        !self.alarms.is_empty()
    }

    pub fn was_warned_of_dormancy(&self) -> bool {
        self.was_warned_of_dormancy
    }

    pub fn check_rest(&mut self, server: &Server, model: &Model) {
        for ((id, writer), serial) in std::mem::take(&mut self.aims) {
            let is_at_stake = |_: &&Unit| {
                !model.contested.contains(&id)
                    && !model.units[&id].is_torn_off
                    && model.owner(id) == Some(writer)
            };
            let unit = server.get(id).filter(is_at_stake);
            assert!(
                unit.is_none_or(|unit| unit.aim.1 == serial),
                "the owner's write to {id:?} was lost"
            );
        }
        for (serial, mut reply, from) in self.replies.drain(..) {
            let (result, is_sure) =
                (reply.poll(), from.is_some_and(|id| model.clients.contains_key(&id)));
            let is_allowed = match result {
                Some(Ok(answer)) => answer == serial,
                Some(Err(error)) => !is_sure || error == ReplyError::TimedOut,
                None => false,
            };
            assert!(is_allowed, "call {serial} gave {result:?}");
        }
    }
}
