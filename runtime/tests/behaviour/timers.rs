//! Timers end with their actor, and with a client's copy of it.

use std::sync::Arc;
use std::time::Duration;

use netrole::prelude::*;

use crate::common::*;

#[derive(Actor, Default)]
struct Clock;

#[methods]
impl Clock {
    #[simulated]
    #[on(begin_play)]
    fn wind(&mut self, cx: &mut Cx<Self>) {
        cx.after(Duration::from_secs(2), |clock, cx| {
            note(cx, "chime");
            clock.wind(cx);
        });
    }
}

#[test]
fn a_repeating_timer_runs_once_after_its_actor_has_left_and_come_back() {
    let (mut sim, [ann]) = game::<Clock, 1>();
    let clock = sim.server_mut().spawn(Clock);
    for is_relevant in [true, false, true] {
        sim.server_mut().override_relevancy(ann, clock, Some(is_relevant)).unwrap();
        sim.run(5);
    }
    sim.run(300);
    assert_eq!(log(&mut sim, ann), ["chime"; 5]);
}

#[test]
fn a_timer_is_freed_with_its_actor() {
    let (mut sim, []) = game::<Clock, 0>();
    let (server, token) = (sim.server_mut(), Arc::new(()));
    let [first, second] = [(); 2].map(|()| server.spawn(Clock));
    let [timer, _] = [first, second].map(|clock| {
        let held = Arc::clone(&token);
        server.with(clock, |_, cx| cx.after(Duration::from_secs(3600), |_, _| drop(held))).unwrap()
    });
    server.destroy(first).unwrap();
    assert_eq!(Arc::strong_count(&token), 2);
    assert!(!server.cancel(timer));
}
