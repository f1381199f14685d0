//! Plays one script: applies its steps, runs the frames between them, and calls the checks.

use std::collections::{BTreeMap, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::Duration;

use netrole::prelude::*;
use netrole::sim::{Link, Sim};
use netrole::{ConnectionEvent, Error, Reply};

use super::actors::{
    self, Backpack, INSIDERS, Orders, Planted, Referee, Runner, TimerTokens, Unit,
};
use super::bounds::{self, Meter};
use super::edits::{Cast, Editor, agree};
use super::guest::Guest;
use super::model::{self, Model};
use super::player::Player;
use super::recording::{Ending, Tape};
use super::script::*;
use super::tally::Tally;
use super::witness::{Delays, Witness};
use super::{abuse, convergence};

const RELEVANCY_INTERVAL: Duration = ms(200);
/// Longer than any trouble and the timeouts after it.
const MAX_UNREST: Duration = Duration::from_secs(300);

/// What a twin must repeat, and what it must reproduce.
#[derive(Default, PartialEq)]
pub struct Trace {
    /// The ticks that each `Sim::settle` ran, which depend on the insider's traffic.
    settling: VecDeque<u64>,
    /// A hash of the packets to each guest.
    pub digests: BTreeMap<ClientId, u64>,
}

pub struct Game {
    setup: Setup,
    delays: Delays,
    sim: Sim,
    model: Model,
    cast: Cast,
    /// Those whom the server has not dropped. The last two are made on admission.
    guests: BTreeMap<ClientId, Guest>,
    witnesses: BTreeMap<ClientId, Witness>,
    players: BTreeMap<ClientId, Player>,
    departed: Vec<ClientId>,
    backpack: Id<Backpack>,
    serial: u32,
    replies: Vec<(u32, Reply<u32>)>,
    /// The last valid write of each unit's owner since the last rest.
    aims: BTreeMap<Id<Unit>, u32>,
    recording: Option<Tape>,
    was_warned_of_dormancy: bool,
    /// What clients had sent by the end of each frame of the last second.
    received: VecDeque<u64>,
    is_twin: bool,
    trace: Trace,
    tally: Tally,
}

/// Plays a script to its end. With the `original`'s trace, it has other secrets.
pub fn play(setup: Setup, steps: &[Step], original: Option<&Trace>) -> (Trace, Tally) {
    let mut game = Game::new(setup, original);
    for step in steps {
        game.serial += 1;
        game.take(*step);
        game.note_rights();
    }
    game.finish()
}

fn new_server(setup: &Setup) -> Server {
    let config = ServerConfig::default()
        .tick_rate(setup.tick_rate)
        .send_rate(setup.send_rate)
        .first_tick(setup.first_tick)
        .relevancy_interval(RELEVANCY_INTERVAL)
        .relevancy_timeout(setup.relevancy_timeout)
        .timeout(TIMEOUT)
        .resume_grace(setup.resume_grace)
        .max_rewind(ms(2000))
        .max_calls_per_second(MAX_CALLS_PER_SECOND);
    let mut server = Server::new(&actors::schema(), config);
    actors::prepare_server(&mut server);
    if setup.has_sight_test {
        let flat = |[x, y, _]: [f32; 3]| [x, y];
        server.set_sight_test(move |_, it| model::is_in_sight(flat(it.eye), flat(it.location)));
    }
    if setup.has_priority_function {
        server.set_priority_function(|_, it| it.priority + it.displacement.unwrap_or(1.0));
    }
    server.spawn(Referee);
    server.spawn(Runner::default());
    server
}

/// Runs a frame as a host that survives a panic would. Any but a planted one fails the game.
fn run_frame(sim: &mut Sim, dt: Duration) -> bool {
    match catch_unwind(AssertUnwindSafe(|| sim.run_frame(dt))) {
        Ok(()) => false,
        Err(payload) if payload.is::<Planted>() => true,
        Err(payload) => resume_unwind(payload),
    }
}

/// Reports of calls that went nowhere, and warnings, are part of a random game. These are not.
fn check_error(error: &Error) {
    let is_fault = matches!(
        error,
        Error::Running(_)
            | Error::WrongType { .. }
            | Error::Unsendable { .. }
            | Error::Recording(_)
            | Error::NestedUpdate
            | Error::CoarseStep(_)
            | Error::Unpredicted(_)
            | Error::Broken
    );
    assert!(!is_fault, "netrole reported: {error}");
}

impl Game {
    fn new(setup: Setup, original: Option<&Trace>) -> Self {
        let mut sim = Sim::new(new_server(&setup), setup.seed);
        let insider = sim.dial(Link::new(), ClientConfig::default());
        actors::prepare_client(sim.client_mut(insider));
        sim.client_mut(insider).before_tick(|client| {
            if client.take_level_change().is_some() || client.insert_resource(INSIDERS).is_none() {
                super::guest::load_level(client);
            }
        });
        sim.run_until(|sim| sim.client(insider).is_connected()).unwrap();
        let server = sim.server_mut();
        server.drain_connection_events().for_each(drop);
        let backpack = server.spawn(Backpack::default());
        server.set_owner(backpack, insider).unwrap();
        server.join_group(insider, INSIDERS).unwrap();

        let ticks =
            |time: Duration| (time.as_secs_f64() * f64::from(setup.tick_rate)).ceil() as u64;
        let send = u64::from(setup.tick_rate.div_ceil(setup.send_rate)) + ticks(setup.frame);
        let scan = 2 * send + ticks(RELEVANCY_INTERVAL);
        let settling = original.map(|trace| trace.settling.clone()).unwrap_or_default();
        Self {
            setup,
            delays: Delays { send, scan, linger: 2 * scan + ticks(setup.relevancy_timeout) },
            sim,
            model: Model { has_sight_test: setup.has_sight_test, ..Model::default() },
            cast: Cast::default(),
            guests: BTreeMap::new(),
            witnesses: BTreeMap::new(),
            players: BTreeMap::new(),
            departed: Vec::new(),
            backpack,
            serial: 0,
            replies: Vec::new(),
            aims: BTreeMap::new(),
            recording: None,
            was_warned_of_dormancy: false,
            received: VecDeque::new(),
            is_twin: original.is_some(),
            trace: Trace { settling, ..Trace::default() },
            tally: Tally::default(),
        }
    }

    fn editor(&mut self) -> Editor<'_> {
        Editor {
            server: self.sim.server_mut(),
            model: &mut self.model,
            cast: &self.cast,
            serial: self.serial,
        }
    }

    fn living(&self, name: Name) -> Option<Id<Unit>> {
        self.cast.unit(name).filter(|id| self.model.units.contains_key(id))
    }

    /// `None` if the step names what is not there.
    fn take(&mut self, step: Step) -> Option<()> {
        match step {
            Step::RunMs(time) => self.run(ms(time)),
            Step::Settle => self.rest(),
            Step::Sleep => self.sleep(),
            Step::Join(seat, manner) => {
                if self.cast.client(seat).is_none_or(|id| !self.guests.contains_key(&id)) {
                    let guest = Guest::dial(&mut self.sim, manner);
                    self.cast.clients[usize::from(seat)] = Some(guest.id());
                    self.guests.insert(guest.id(), guest);
                }
            }
            Step::Trouble(seat, trouble, length) => {
                let guest = self.guests.get_mut(&self.cast.client(seat)?)?;
                guest.start_trouble(&mut self.sim, &self.setup, trouble, length);
            }
            Step::Abuse(seat, abuse) => {
                let client = self.cast.client(seat)?;
                abuse::commit(
                    abuse,
                    &mut self.sim,
                    client,
                    self.players.get_mut(&client)?,
                    &self.cast,
                );
                self.guests.get_mut(&client)?.turn_abusive();
                self.tally.count("abuses", 1);
            }
            Step::Bandwidth(seat, bytes) => {
                let client = self.cast.client(seat)?;
                self.guests.get_mut(&client)?.upset_views();
                self.sim.client_mut(client).set_bandwidth(bytes);
            }
            Step::Member(seat, group, is_in) => {
                let (client, server) = (self.cast.client(seat)?, self.sim.server_mut());
                let outcome = if is_in {
                    server.join_group(client, group)
                } else {
                    server.leave_group(client, group)
                };
                agree(outcome, self.model.clients.contains_key(&client));
                let groups = &mut self.model.clients.get_mut(&client)?.groups;
                _ = if is_in { groups.insert(group) } else { groups.remove(&group) };
            }
            Step::Viewers(seat, first, second) => {
                let client = self.cast.client(seat)?;
                let viewers: Vec<_> =
                    second.into_iter().chain([first]).filter_map(|it| self.living(it)).collect();
                let outcome = self.sim.server_mut().set_viewers(client, viewers.clone());
                agree(outcome, self.model.clients.contains_key(&client));
                self.model.clients.get_mut(&client)?.viewers = viewers;
            }
            Step::Play(seat, play) => {
                self.players.get_mut(&self.cast.client(seat)?)?.play(&mut self.sim, play)
            }
            Step::Spawn(name, birth) if self.living(name).is_none() => {
                let id = self.editor().spawn(birth);
                self.cast.units[usize::from(name)] = Some(id);
                if birth.announces {
                    self.note_call(id, Call::Shout);
                }
            }
            Step::Spawn(..) => {}
            Step::Place(name, saved) => {
                let vault = self.secret().unwrap_or_default();
                self.cast.units[usize::from(name)] = Some(self.editor().place(name, saved, vault)?);
            }
            Step::ChangeLevel => {
                self.sim.server_mut().change_level(format!("level {}", self.serial));
                self.model.change_level();
            }
            Step::Edit(name, edit) => {
                let id = self.cast.unit(name)?;
                self.editor().edit(id, edit)?;
            }
            Step::Call(name, call) => self.call(self.living(name)?, call),
            Step::Input(name, input) => self.give_input(self.cast.unit(name)?, input),
            Step::Hide(name) => {
                let (id, secret) = (self.living(name)?, self.secret()?);
                self.sim.server_mut().get_mut(self.backpack)?.gold += secret.len() as u32;
                self.sim.server_mut().get_mut(id)?.vault = secret;
            }
            Step::Carry(name) => {
                let id = self.living(name)?;
                self.sim.server_mut().attach(self.backpack, id).unwrap();
            }
            Step::Explain(name, seat) => {
                let (id, client) = (self.cast.unit(name)?, self.cast.client(seat)?);
                let is_valid =
                    self.model.units.contains_key(&id) && self.model.clients.contains_key(&client);
                for field in ["position", "secret", "list", "aim"] {
                    agree(self.sim.server().explain(id, field, client).map(drop), is_valid);
                }
            }
            Step::Panic(name, seat) => {
                let id = self.cast.unit(name)?;
                let plant = |cx: &mut Cx<Unit>| {
                    cx.after(Duration::ZERO, |_, _| resume_unwind(Box::new(Planted)))
                };
                match seat {
                    Some(seat) => self
                        .sim
                        .client_mut(self.cast.client(seat)?)
                        .with(id, |_, cx| plant(cx))
                        .ok()?,
                    None => self.sim.server_mut().with(id, |_, cx| plant(cx)).ok()?,
                };
            }
            Step::Record => {
                let (tape, replaced) = (Tape::default(), self.recording.take());
                self.sim.server_mut().record(tape.clone()).unwrap();
                self.check_recording(replaced);
                self.recording = Some(tape);
            }
            Step::StopRecording => {
                let tape = self.recording.take();
                self.sim.server_mut().stop_recording();
                self.check_recording(tape);
            }
        }
        Some(())
    }

    /// A value for a vault. The twins differ in whether there is one, and in its size.
    fn secret(&self) -> Option<Vec<u8>> {
        let len = [0, 2, 2000][(self.serial as usize + usize::from(self.is_twin)) % 3];
        (len > 0).then(|| vec![self.serial as u8; len])
    }

    fn call(&mut self, id: Id<Unit>, call: Call) {
        let serial = self.serial;
        let make = |unit: &mut Unit, cx: &mut Authority<Unit>| match call {
            Call::Shout => unit.shout(cx, serial, unit.stamp),
            Call::Ask => self.replies.push((serial, unit.ask(cx, serial, unit.stamp))),
            Call::Wave => unit.wave(cx, serial),
        };
        self.sim.server_mut().with(id, make).unwrap();
        self.note_call(id, call);
    }

    fn note_call(&mut self, id: Id<Unit>, call: Call) {
        self.note_rights();
        for witness in self.witnesses.values_mut() {
            witness.note_call(&self.model, self.sim.server().tick(), id, call, self.serial);
        }
        self.tally.count("calls", 1);
    }

    fn give_input(&mut self, id: Id<Unit>, input: Input) {
        for me in self.players.keys().copied() {
            let (client, serial) = (self.sim.client_mut(me), 2 * self.serial);
            // Nothing that a client writes to a temporary actor is sent.
            if client.owner_of(id).is_none()
                || !client.is_connected()
                || self.model.left_to_clients.contains(&id)
            {
                continue;
            }
            let act = |unit: &mut Unit, cx: &mut Cx<Unit>| match input {
                Input::Aim => unit.aim.1 = serial,
                Input::BadAim => unit.aim.1 = serial + 1,
                Input::Order => unit.order(cx, me, unit.aim),
                Input::Hint => unit.hint(cx, me, unit.aim),
                Input::Crash => unit.crash(cx),
            };
            client.with(id, act).unwrap();
            match input {
                Input::Aim => _ = self.aims.insert(id, serial),
                Input::BadAim => _ = self.model.contested.insert(id),
                _ => {}
            }
            self.tally.count("inputs", 1);
        }
    }

    fn note_rights(&mut self) {
        for witness in self.witnesses.values_mut() {
            witness.note_rights(&self.model, self.sim.server());
        }
    }

    fn run(&mut self, time: Duration) {
        let end = self.sim.elapsed() + time;
        while self.sim.elapsed() < end {
            self.frame(self.setup.frame);
        }
    }

    fn run_ticks(&mut self, ticks: u64) {
        let end = self.sim.server().tick() + ticks;
        while self.sim.server().tick() < end {
            self.frame(self.setup.frame);
        }
    }

    /// Only from rest: the model's delays assume frames of the usual length.
    fn sleep(&mut self) {
        self.rest();
        self.frame(Duration::from_secs(3600));
        for guest in self.guests.values_mut() {
            guest.upset_views();
        }
        self.run(ms(5000));
        self.rest();
    }

    /// The server and the clients take their turns apart, so that the server can be measured.
    fn frame(&mut self, dt: Duration) {
        for (id, player) in &mut self.players {
            let (guest, now) = (&self.guests[id], self.sim.elapsed());
            player.attend(&mut self.sim, guest.is_steady(now));
            if guest.trouble() == Some(Trouble::CutWhileCalling) {
                player.chat(&mut self.sim, dt);
            }
        }
        let (tick, time) = (self.sim.server().tick(), self.sim.server().server_time());
        for id in self.guests.keys().chain(&self.departed) {
            self.sim.set_paused(*id, true);
        }
        let meter = Meter::start();
        let mut panics = u64::from(run_frame(&mut self.sim, dt));
        let (ticks, bytes) = (self.sim.server().tick() - tick, self.recent_bytes());
        if self.recording.is_none() {
            self.tally.note_peak("allocations in an update", meter.check_update(ticks, bytes));
        }
        assert!(self.sim.server().server_time() > time, "the server has stopped");

        for id in self.guests.keys().chain(&self.departed) {
            let trouble = self.guests.get(id).and_then(Guest::trouble);
            self.sim.set_paused(*id, trouble == Some(Trouble::Frozen));
        }
        // A client's panic keeps those after it from their turn.
        while run_frame(&mut self.sim, Duration::ZERO) {
            panics += 1;
        }
        self.tally.count("caught panics", panics);
        self.follow_server(tick);
        self.check_frame();
    }

    /// What the clients have sent in the last second, for which the server may still be working.
    fn recent_bytes(&mut self) -> u64 {
        let guests = self.guests.keys().chain(&self.departed);
        let total = guests.map(|id| self.sim.traffic(*id).up_bytes).sum();
        self.received.push_back(total);
        if self.received.len() as u32 * self.setup.frame > ms(1000) {
            self.received.pop_front();
        }
        total - self.received[0]
    }

    /// Brings the model up to what the server has done by itself since `tick`.
    fn follow_server(&mut self, tick: u64) {
        for event in self.sim.server_mut().drain_connection_events() {
            self.follow(event);
        }
        let server = self.sim.server();
        let gone: Vec<_> =
            self.model.units.keys().copied().filter(|id| !server.contains(*id)).collect();
        for id in gone {
            let expiry = &self.model.units[&id].expiry;
            assert!(
                expiry.as_ref().is_some_and(|it| *it.start() <= server.tick()),
                "{id:?} has vanished"
            );
            self.model.destroy(id);
        }
        let round =
            |tick: u64| tick * u64::from(self.setup.send_rate) / u64::from(self.setup.tick_rate);
        if round(server.tick()) > round(tick) {
            self.model.note_send();
        }
        self.tally.count("ticks", server.tick() - tick);
        self.note_rights();
    }

    fn follow(&mut self, event: ConnectionEvent) {
        match event {
            ConnectionEvent::Joined(id) => {
                self.model.clients.entry(id).or_default();
                let mut witness = Witness::new(id, self.delays);
                witness.note_rights(&self.model, self.sim.server());
                self.witnesses.insert(id, witness);
                self.players.insert(id, Player::new(&mut self.sim, id, self.serial.into()));
                self.tally.count("joins", 1);
            }
            ConnectionEvent::Left(id, reason) => {
                let guest = self.guests.remove(&id).expect("the insider never leaves");
                guest.check_departure(&reason);
                let player = self.players.remove(&id).unwrap();
                self.tally.count("moves", player.moves(&self.sim).into());
                // An abusive client's pawn may have been taken from it.
                _ = self.sim.server_mut().destroy(player.pawn());
                self.witnesses.remove(&id);
                self.model.dismiss(id);
                self.sim.set_link(id, Link::new());
                self.sim.set_clock_rate(id, 1.0);
                self.departed.push(id);
                self.tally.count("leaves", 1);
            }
            // A dial for resuming that came too late has an id of its own.
            ConnectionEvent::NotAdmitted(id, reason) => {
                assert!(!self.guests.contains_key(&id), "{id} was not admitted: {reason}")
            }
            ConnectionEvent::Resumed(_) => self.tally.count("resumes", 1),
            ConnectionEvent::TooFast(id) => {
                assert!(self.guests[&id].is_abusive(), "{id} was taken for a cheat")
            }
            _ => {}
        }
    }

    fn check_frame(&mut self) {
        for (id, guest) in &mut self.guests {
            guest.attend(&mut self.sim);
            for error in self.sim.client_mut(*id).drain_errors().filter(|_| !guest.is_abusive()) {
                check_error(&error);
            }
        }
        for (id, witness) in &mut self.witnesses {
            witness.check_frame(&self.model, self.sim.client(*id));
        }
        let server = self.sim.server_mut();
        for error in server.drain_errors() {
            check_error(&error);
            self.was_warned_of_dormancy |= matches!(error, Error::Unflushed { .. });
        }
        let timers = server.resource::<TimerTokens>().unwrap().pending();
        assert_eq!(timers, self.model.units.len(), "the server has timers without actors");
        for (id, facts) in &self.model.units {
            let unit = server.get(*id).unwrap();
            assert_eq!(unit.aim.0, unit.server_aims, "the server's write to {id:?} was lost");
            assert_eq!(
                server.location_of(*id),
                Some(self.model.location(*id)),
                "{id:?} on the server"
            );
            assert_eq!(server.owner_of(*id), self.model.owner(*id), "{id:?} on the server");
            let is_overdue = facts.expiry.as_ref().is_some_and(|it| *it.end() <= server.tick());
            assert!(!is_overdue, "{id:?} has outlived its lifespan");
        }
        for order in server.resource_mut::<Orders>().unwrap().0.drain(..) {
            let is_fresh =
                order.aim_at_run >= order.aim_at_call || self.model.contested.contains(&order.unit);
            assert!(is_fresh, "a call did not see its caller's write: {order:?}");
        }
    }

    /// For a recording that has just been told to end, which it does with the next send.
    fn check_recording(&mut self, tape: Option<Tape>) {
        let Some(tape) = tape else { return };
        self.recording = Some(tape.clone());
        let mut ending = Ending::of(&self.model, self.sim.server().scene());
        self.run_ticks(self.delays.send);
        // The send may itself have detached or destroyed some.
        let later = Ending::of(&self.model, self.sim.server().scene());
        ending.retain_same(&later);
        self.recording = None;
        tape.check(&ending);
        self.tally.count("replays", 1);
    }

    fn is_ready_to_rest(&self) -> bool {
        let runner = self.sim.server().iter::<Runner>().next().unwrap().1;
        self.guests.values().all(|guest| !guest.is_abusive() && guest.is_ready_to_rest(&self.sim))
            && self.departed.iter().all(|id| !self.sim.client(*id).is_connected())
            && self.model.units.values().all(|unit| unit.expiry.is_none())
            && runner.runs_until <= self.sim.server().tick()
    }

    fn rest(&mut self) {
        for (id, player) in &mut self.players {
            player.stop();
            if self.guests[id].is_abusive() {
                self.sim.server_mut().kick(*id, "").unwrap();
            }
        }
        let deadline = self.sim.elapsed() + MAX_UNREST;
        self.run_ticks(self.delays.linger);
        while !self.is_ready_to_rest() {
            assert!(self.sim.elapsed() < deadline, "the clients never get back together");
            self.run_ticks(self.delays.linger);
        }
        self.settle();
        self.check_rest();
        self.tally.count("rests", 1);
    }

    fn settle(&mut self) {
        let tick = self.sim.server().tick();
        if self.is_twin {
            let ticks =
                self.trace.settling.pop_front().expect("secrets changed the course of the game");
            self.sim.run_until(|sim| sim.server().tick() >= tick + ticks).unwrap();
        } else {
            if let Err(error) = self.sim.settle() {
                panic!("{error}");
            }
            self.trace.settling.push_back(self.sim.server().tick() - tick);
        }
        self.follow_server(tick);
        self.check_frame();
    }

    fn check_rest(&mut self) {
        for player in self.players.values_mut() {
            player.check_at_rest(&mut self.sim);
        }
        let server = self.sim.server();
        for (id, witness) in &mut self.witnesses {
            let client = self.sim.client(*id);
            assert_eq!(client.disconnect_reason(), None);
            let lacks_a_change = convergence::check(&self.model, server, client);
            let was_warned = self.was_warned_of_dormancy || self.is_twin;
            assert!(was_warned || !lacks_a_change, "a dormant actor differs in silence");
            witness.check_calls(client);
            witness.note_rest(&self.model, server, client);
        }
        for (id, serial) in std::mem::take(&mut self.aims) {
            let unit = server.get(id).filter(|_| !self.model.contested.contains(&id));
            let is_written =
                unit.is_none_or(|unit| unit.aim.1 == serial || self.model.units[&id].is_torn_off);
            assert!(is_written, "the owner's write to {id:?} was lost");
        }
        for (serial, mut reply) in self.replies.drain(..) {
            let result = reply.poll();
            assert!(
                result.is_some_and(|it| it.is_err() || it == Ok(serial)),
                "call {serial} gave {result:?}"
            );
        }
        self.guests.values_mut().for_each(Guest::note_rest);
        self.model.displaced.clear();
        // Until a dormant unit is flushed, its owner does not hear that it was overruled.
        self.model
            .contested
            .retain(|id| self.model.units.get(id).is_some_and(|it| it.settings.dormant));
    }

    fn finish(mut self) -> (Trace, Tally) {
        self.rest();
        for id in self.guests.keys().chain(&self.departed) {
            self.trace.digests.insert(*id, self.sim.traffic(*id).down_digest);
        }
        for (id, guest) in &self.guests {
            self.tally.count("moves", self.players[id].moves(&self.sim).into());
            if let Some(tape) = guest.tape() {
                let mut ending = Ending::of(&self.model, self.sim.client(*id).scene());
                ending.retain(|unit| self.model.standing(unit, *id).is_relevant());
                tape.check(&ending);
                self.tally.count("replays", 1);
            }
        }
        let ending = Ending::of(&self.model, self.sim.server().scene());
        let empty = Server::new(&Schema::new(""), ServerConfig::default());
        let server = std::mem::replace(self.sim.server_mut(), empty);
        match self.recording {
            Some(tape) => {
                drop(server);
                tape.check(&ending);
            }
            None => self.tally.note_peak("bytes in a server", bounds::check_heap(server) as u64),
        }
        (self.trace, self.tally)
    }
}
