//! An enum as an actor's state, with methods per state.

use netrole::Error;
use netrole::prelude::*;

use crate::common::*;

#[derive(Wire, Default, Clone, Copy)]
enum Mood {
    #[default]
    Asleep,
    Angry {
        level: u8,
    },
    Tick,
    Tock,
}

#[derive(Actor, Default)]
struct Guard {
    #[replicate(state)]
    mood: Mood,
    stomps: u32,
    plots: u32,
}

#[methods]
impl Guard {
    #[simulated]
    #[on(enter(Mood::Angry { .. }))]
    fn roar(&mut self, cx: &mut Cx<Self>) {
        note(cx, "roar");
    }

    #[on(exit(Mood::Asleep))]
    fn wake(&mut self, cx: &mut Cx<Self>) {
        note(cx, "wake");
    }

    #[simulated]
    #[on(exit(Mood::Angry { .. }))]
    fn calm(&mut self, cx: &mut Cx<Self>) {
        note(cx, "calm");
    }

    #[simulated]
    #[on(tick(Mood::Angry { .. }))]
    fn stomp(&mut self, _cx: &mut Cx<Self>) {
        self.stomps += 1;
    }

    #[on(tick(Mood::Angry { level: 5.. }))]
    fn plot(&mut self, _cx: &mut Authority<Self>) {
        self.plots += 1;
    }

    #[on(enter(Mood::Tick))]
    #[on(enter(Mood::Tock))]
    fn dither(&mut self, _cx: &mut Authority<Self>) {
        self.mood = if matches!(self.mood, Mood::Tick) { Mood::Tock } else { Mood::Tick };
    }
}

#[test]
fn state_methods_run_on_changes_and_only_simulated_ones_on_a_proxy() {
    let (mut sim, [ann]) = game::<Guard, 1>();
    let guard = sim.server_mut().spawn(Guard::default());
    for mood in [Mood::Asleep, Mood::Angry { level: 1 }, Mood::Angry { level: 9 }, Mood::Asleep] {
        edit(&mut sim, guard).mood = mood;
        sim.run(10);
    }
    assert_eq!(server_log(&mut sim), ["wake", "roar", "calm"]);
    assert_eq!(log(&mut sim, ann), ["roar", "calm"]);
    let counts = |guard: &Guard| (guard.stomps, guard.plots);
    assert_eq!(
        (counts(sim.server().get(guard).unwrap()), counts(copy(&sim, ann, guard))),
        ((20, 10), (20, 0))
    );
}

#[test]
fn the_first_state_is_entered_and_the_last_is_left() {
    let (mut sim, [ann]) = game::<Guard, 1>();
    let guard =
        sim.server_mut().spawn(Guard { mood: Mood::Angry { level: 1 }, ..Guard::default() });
    sim.settle().unwrap();
    sim.server_mut().destroy(guard).unwrap();
    sim.settle().unwrap();
    assert_eq!(server_log(&mut sim), ["roar", "calm"]);
    assert_eq!(log(&mut sim, ann), ["roar", "calm"]);
}

#[test]
fn states_that_enter_each_other_for_ever_are_an_error() {
    let (mut sim, []) = game::<Guard, 0>();
    let guard = sim.server_mut().spawn(Guard { mood: Mood::Tick, ..Guard::default() });
    assert_eq!(sim.server_mut().drain_errors().next(), Some(Error::StateLoop(guard.any())));
}
