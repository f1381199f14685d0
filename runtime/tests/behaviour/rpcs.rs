//! Where calls run, in what order, and on whose authority.

use netrole::prelude::*;
use netrole::sim::Link;

use crate::common::*;

#[derive(Actor, Default)]
struct Radio {
    #[replicate(notify = on_first)]
    first: u32,
    #[replicate(notify = on_second)]
    second: u32,
    logs_ticks: bool,
}

#[methods]
impl Radio {
    #[rpc(server, reliable)]
    fn up(&mut self, cx: &mut Authority<Self>, number: u32) {
        note(cx, number);
    }

    #[rpc(server, unreliable)]
    fn up_lossy(&mut self, cx: &mut Cx<Self>, number: u32) {
        note(cx, number);
    }

    #[rpc(server, reliable, validate = is_small)]
    fn checked(&mut self, cx: &mut Authority<Self>, number: u32) {
        note(cx, number);
    }

    fn is_small(&self, _cx: &Cx<Self>, number: &u32) -> bool {
        *number < 10
    }

    #[rpc(client, reliable)]
    fn down(&mut self, cx: &mut Cx<Self>, number: u32) {
        assert!(self.first >= number, "a call sees its actor no older than the tick of the call");
        note(cx, number);
    }

    #[rpc(multicast, reliable)]
    fn all(&mut self, cx: &mut Cx<Self>, number: u32) {
        note(cx, number);
    }

    #[rpc(multicast, unreliable, skip_owner)]
    fn others(
        &mut self,
        cx: &mut Cx<Self>,
        #[wire(quantize(step = 0.5))] volume: f32,
        #[wire(max_len = 3)] word: String,
    ) {
        note(cx, format!("{word} {volume}"));
    }

    fn on_first(&mut self, cx: &mut Cx<Self>, _: u32) {
        if self.second > 0 {
            self.logs_ticks = true;
            note(cx, "first");
        }
    }

    fn on_second(&mut self, cx: &mut Cx<Self>, _: u32) {
        note(cx, "second");
    }

    #[on(begin_play)]
    #[on(end_play)]
    fn begin_or_end(&mut self, cx: &mut Cx<Self>) {
        if self.second > 0 {
            note(cx, "edge");
        }
    }

    #[on(tick)]
    fn tick(&mut self, cx: &mut Cx<Self>) {
        if std::mem::take(&mut self.logs_ticks) {
            note(cx, "tick");
        }
    }
}

fn schema() -> Schema {
    Schema::new("test").with::<Radio>()
}

fn numbers(count: u32) -> Vec<String> {
    (0..count).map(|number| number.to_string()).collect()
}

#[test]
fn each_kind_of_call_runs_where_it_belongs() {
    let (mut sim, [ann, bob]) = game::<Radio, 2>();
    let radio = spawn_for(&mut sim, ann, Radio { first: 9, ..Radio::default() });
    let calls = |radio: &mut Radio, cx: &mut Authority<Radio>| {
        radio.up(cx, 1);
        radio.down(cx, 2);
        radio.all(cx, 3);
    };
    sim.server_mut().with(radio, calls).unwrap();
    sim.settle().unwrap();
    sim.server_mut().with(radio, |radio, cx| radio.others(cx, 1.3, "hey".to_owned())).unwrap();
    sim.settle().unwrap();
    assert_eq!(server_log(&mut sim), ["1", "3", "hey 1.3"]);
    assert_eq!(log(&mut sim, ann), ["2", "3"]);
    assert_eq!(log(&mut sim, bob), ["3", "hey 1.5"]);

    sim.client_mut(bob).with(radio, |radio, cx| radio.all(cx, 4)).unwrap();
    sim.settle().unwrap();
    assert_eq!(
        (log(&mut sim, bob).len(), log(&mut sim, ann).len(), server_log(&mut sim).len()),
        (1, 0, 0)
    );
}

#[test]
fn reliable_calls_run_exactly_once_in_order_across_actors() {
    on_terrible_links(&schema(), |sim, [ann]| {
        let radios = [(); 4].map(|()| spawn_for(sim, ann, Radio::default()));
        sim.server_mut().configure(radios[1], |settings| settings.dormant = true).unwrap();
        sim.server_mut().configure(radios[2], |settings| settings.update_rate = Some(0.1)).unwrap();
        let mut rng = Rng::new(sim.server().tick());
        for number in 0..200 {
            let call = |radio: &mut Radio, cx: &mut Authority<Radio>| {
                radio.first = number;
                if number % 2 == 0 { radio.down(cx, number) } else { radio.all(cx, number) }
            };
            sim.server_mut().with(rng.pick(radios).unwrap(), call).unwrap();
            sim.run(rng.below(2) as u32);
        }
        sim.settle().unwrap();
        assert_eq!(log(sim, ann), numbers(200));

        server_log(sim);
        for number in 0..200 {
            sim.client_mut(ann)
                .with(rng.pick(radios).unwrap(), |radio, cx| radio.up(cx, number))
                .unwrap();
            sim.run(rng.below(2) as u32);
        }
        sim.settle().unwrap();
        assert_eq!(server_log(sim), numbers(200));
    });
}

#[test]
fn unreliable_calls_run_at_most_once() {
    on_terrible_links(&schema(), |sim, [ann]| {
        let radio = spawn_for(sim, ann, Radio::default());
        sim.settle().unwrap();
        for number in 0..200 {
            sim.client_mut(ann).with(radio, |radio, cx| radio.up_lossy(cx, number)).unwrap();
            sim.run(1);
        }
        sim.settle().unwrap();
        let log = server_log(sim);
        assert!((100..180).contains(&log.len()), "{}", log.len());
        assert_eq!(std::collections::BTreeSet::from_iter(&log).len(), log.len());
    });
}

#[test]
fn one_update_runs_state_begin_play_notifies_calls_end_play_and_ticks_in_that_order() {
    let (mut sim, [ann]) = game::<Radio, 1>();
    let doomed = spawn_for(&mut sim, ann, Radio { second: 1, ..Radio::default() });
    sim.settle().unwrap();
    log(&mut sim, ann);
    sim.server_mut().destroy(doomed).unwrap();
    let radio = spawn_for(&mut sim, ann, Radio { first: 5, second: 1, logs_ticks: false });
    sim.server_mut().with(radio, |radio, cx| radio.down(cx, 5)).unwrap();
    sim.run(1);
    assert_eq!(log(&mut sim, ann), ["edge", "first", "second", "5", "edge", "tick"]);
}

#[test]
fn recipients_are_fixed_at_the_call() {
    on_terrible_links(&schema(), |sim, [ann, bob]| {
        let radio = spawn_for(sim, ann, Radio { first: 9, ..Radio::default() });
        sim.server_mut().configure(radio, |settings| settings.owner_only = true).unwrap();
        sim.server_mut().with(radio, |radio, cx| (radio.down(cx, 0), radio.all(cx, 1))).unwrap();
        sim.server_mut().set_owner(radio, bob).unwrap();
        sim.server_mut().with(radio, |radio, cx| radio.all(cx, 2)).unwrap();
        sim.settle().unwrap();
        assert_eq!((log(sim, ann), log(sim, bob)), (numbers(2), vec!["2".to_owned()]));
        assert!(!sim.client(ann).contains(radio));
    });
}

#[test]
fn calls_from_a_former_owner_are_dropped_and_counted() {
    let (mut sim, [ann, bob]) =
        game_with(&schema(), ServerConfig::default(), Link::new().rtt(ms(200)), 0);
    let radio = spawn_for(&mut sim, ann, Radio::default());
    sim.settle().unwrap();
    for _ in 0..1800 {
        sim.client_mut(ann).with(radio, |radio, cx| radio.up(cx, 1)).unwrap();
        sim.run(1);
    }
    server_log(&mut sim);
    sim.server_mut().set_owner(radio, bob).unwrap();
    assert!(
        ticks_until(&mut sim, |sim| sim.client(bob).role_of(radio) == Role::AutonomousProxy) <= 6
    );
    sim.client_mut(bob).with(radio, |radio, cx| radio.up(cx, 2)).unwrap();
    sim.settle().unwrap();
    assert_eq!(server_log(&mut sim), ["2"]);
    assert!(sim.server().stats(ann).unwrap().unauthorised >= 3);
    assert!(sim.client(ann).is_connected(), "a late message is no offence");
}

#[test]
fn a_validator_turns_a_call_down() {
    let (mut sim, [ann]) = game::<Radio, 1>();
    let radio = spawn_for(&mut sim, ann, Radio::default());
    sim.settle().unwrap();
    sim.client_mut(ann)
        .with(radio, |radio, cx| (radio.checked(cx, 50), radio.checked(cx, 5)))
        .unwrap();
    sim.settle().unwrap();
    assert_eq!(server_log(&mut sim), ["5"]);
    assert_eq!(sim.server().stats(ann).unwrap().rejected, 1);
}

#[test]
fn a_call_that_cannot_go_anywhere_is_reported() {
    let (mut sim, [ann]) = game::<Radio, 1>();
    let radio = sim.server_mut().spawn(Radio::default());
    sim.settle().unwrap();
    let calls = |radio: &mut Radio, cx: &mut Authority<Radio>| {
        radio.down(cx, 0);
        Radio::default().all(cx, 0);
        radio.others(cx, 0.0, "too long".to_owned());
    };
    sim.server_mut().with(radio, calls).unwrap();
    sim.client_mut(ann).with(radio, |radio, cx| radio.up(cx, 0)).unwrap();
    sim.settle().unwrap();
    let errors = sim.server_mut().drain_errors().chain(sim.client_mut(ann).drain_errors());
    assert_eq!(
        errors.map(|error| error.to_string()).collect::<Vec<_>>(),
        [
            "`Radio::down` on actor #1 went nowhere: the actor has no owner",
            "`Radio::all` on actor #1 went nowhere: it was called on another value than the context's actor",
            "`Radio::others` of actor #1 cannot be sent: its length is 8 and its `max_len` is 3",
            "`Radio::up` on actor #1 went nowhere: this client does not own the actor",
        ]
    );
    assert_eq!(log(&mut sim, ann), NOTHING);
}
