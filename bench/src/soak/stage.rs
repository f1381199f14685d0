//! The simulation and everything that watches it: runs frames and rests, and calls the checks.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::Duration;

use netrole::sim::Sim;
use netrole::{ClientId, ConnectionEvent};

use super::abuse::FLOOD_CALLS;
use super::actors::{Beats, Chatter, Planted, Runner};
use super::audit::Audit;
use super::bounds::Meter;
use super::guest::load_level;
use super::host::{self, Moment};
use super::loans::Loans;
use super::model::Model;
use super::roster::Roster;
use super::saves;
use super::script::{Setup, ms};
use super::tally::Tally;
use super::trade::Trade;
use super::versions::Celebrations;

/// Longer than any trouble and the timeouts after it.
const MAX_UNREST: Duration = Duration::from_secs(300);
/// What `drain_dropped_calls` keeps.
const MAX_LISTED_DROPS: usize = 256;

/// The ticks that each `Sim::settle` runs. They depend on the insider's traffic, so a twin runs
/// those of its original instead.
pub enum Settling {
    Noted(Vec<u64>),
    Repeated(std::vec::IntoIter<u64>),
}

pub struct Stage {
    pub sim: Sim,
    pub model: Model,
    pub roster: Roster,
    pub audit: Audit,
    pub trade: Trade,
    pub loans: Loans,
    pub celebrations: Celebrations,
    pub tally: Tally,
    /// Someone reads statistics of every field, which the manual says is slow.
    pub is_profiling: bool,
    insider: ClientId,
    setup: Setup,
    settling: Settling,
    /// What clients had sent by the end of each frame of the last second.
    received: VecDeque<u64>,
}

/// Runs a frame as a host that survives a panic would, and says whether there was one. Any but a
/// planted one fails the game.
fn run_frame(sim: &mut Sim, dt: Duration) -> bool {
    match catch_unwind(AssertUnwindSafe(|| sim.run_frame(dt))) {
        Ok(()) => false,
        Err(payload) if payload.is::<Planted>() => true,
        Err(payload) => resume_unwind(payload),
    }
}

impl Stage {
    pub fn new(setup: Setup, sim: Sim, insider: ClientId, settling: Settling) -> Self {
        Self {
            sim,
            model: Model::new(&setup),
            roster: Roster::new(setup),
            audit: Audit::default(),
            trade: Trade::default(),
            loans: Loans::default(),
            celebrations: Celebrations::default(),
            tally: Tally::default(),
            is_profiling: false,
            insider,
            setup,
            settling,
            received: VecDeque::new(),
        }
    }

    pub fn insider(&self) -> ClientId {
        self.insider
    }

    /// What a twin must repeat. It is empty for a twin.
    pub fn settling_ticks(&self) -> Vec<u64> {
        match &self.settling {
            Settling::Noted(ticks) => ticks.clone(),
            Settling::Repeated(_) => Vec::new(),
        }
    }

    pub fn run(&mut self, time: Duration) {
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

    pub fn run_past_a_send(&mut self) {
        self.run_ticks(host::delays(&self.setup).send);
    }

    /// From rest to rest, because the model's delays assume frames of the usual length.
    pub fn sleep(&mut self) {
        self.rest();
        self.frame(Duration::from_secs(3600));
        self.roster.upset_views();
        self.run(ms(3000));
        self.rest();
    }

    /// Runs until everybody has been logged out.
    pub fn drain(&mut self, notice: Duration) {
        let (start, tick) = (self.sim.elapsed(), Duration::from_secs(1) / self.setup.tick_rate);
        self.sim.server_mut().drain(notice, "restart");
        self.roster.expect_shutdown();
        let mut was_warned = false;
        while !self.sim.server().is_drained() {
            was_warned |= self.sim.client(self.insider).shutdown_warning().is_some();
            let is_overdue = self.sim.elapsed() > start + notice + tick + self.setup.frame;
            assert!(!is_overdue, "the server is not drained when its notice has run out");
            self.frame(self.setup.frame);
        }
        assert!(self.sim.elapsed() + tick >= start + notice, "the insider's notice was cut short");
        assert!(self.model.clients.is_empty(), "a drained server has clients");
        assert!(was_warned || notice.is_zero(), "the insider was not warned");
        self.tally.count("drains", 1);
    }

    /// Goes on with a server that is restored from a save of this moment. All clients are gone but for a new insider.
    pub fn restart(&mut self) {
        let mut server = saves::copy_of(self.sim.server(), &self.model, &self.setup);
        let beats = self.sim.server_mut().insert_resource(Beats::default()).unwrap();
        host::equip(&mut server, &self.setup, beats);
        self.roster.count(&self.sim, &mut self.tally);
        let last_client = self.roster.all().fold(self.insider, Ord::max);

        (self.sim, self.roster) = (Sim::new(server, self.setup.seed), Roster::new(self.setup));
        (self.is_profiling, self.received) = (false, VecDeque::new());
        self.model.restart();
        self.loans.end_all();
        self.audit.note_restart(self.sim.server());
        self.insider = host::dial_insider(&mut self.sim, &self.setup);
        assert!(self.insider > last_client, "a client's id was used again");
        while !self.sim.client(self.insider).is_connected() {
            self.frame(self.setup.frame);
        }
        self.tally.count("restarts", 1);
    }

    /// The calls of floods in the last update: those that ran, and those whose pawn had been taken away.
    fn take_chat_count(&mut self) -> u64 {
        let server = self.sim.server_mut();
        let (mut listed, mut dropped) = (0, 0);
        for call in server.drain_dropped_calls() {
            listed += 1;
            dropped += u64::from(call.rpc.is_some_and(|rpc| rpc.ends_with("chat")));
        }
        let is_cut_short = listed == MAX_LISTED_DROPS && dropped > 0;
        let Chatter(run) = server.resource().unwrap();
        run + if is_cut_short { FLOOD_CALLS.into() } else { dropped }
    }

    /// The server and the clients take their turns apart, so that the server can be measured.
    fn frame(&mut self, dt: Duration) {
        self.roster.play(&mut self.sim, dt);
        let (tick, time) = (self.sim.server().tick(), self.sim.server().server_time());
        let bytes = self.recent_bytes();
        self.sim.server_mut().resource_mut::<Chatter>().unwrap().0 = 0;
        self.set_paused(true);
        let meter = Meter::start();
        let has_server_panicked = run_frame(&mut self.sim, dt);
        let calls = self.take_chat_count();
        if !self.is_profiling {
            let allocations = meter.check_update(self.sim.server().tick() - tick, bytes, calls);
            self.tally.note_peak("allocations in an update", allocations);
        }
        assert!(self.sim.server().server_time() > time, "the server has stopped");

        // A client's panic keeps those after it from their turn.
        self.set_paused(false);
        let mut client_panics = 0;
        while run_frame(&mut self.sim, Duration::ZERO) {
            client_panics += 1;
        }
        self.tally.count("caught panics", client_panics + u64::from(has_server_panicked));
        self.check_since(tick, client_panics == 0);
    }

    fn set_paused(&mut self, is_paused: bool) {
        self.sim.set_paused(self.insider, is_paused);
        self.roster.set_paused(&mut self.sim, is_paused);
    }

    /// What the clients have sent in the last second, for which the server may still be working.
    fn recent_bytes(&mut self) -> u64 {
        let total = self.roster.all().map(|id| self.sim.traffic(id).up_bytes).sum();
        self.received.push_back(total);
        if self.received.len() as u32 * self.setup.frame > ms(1000) {
            self.received.pop_front();
        }
        total - self.received[0]
    }

    /// Brings the model up to what the server has done by itself since `tick`, and checks everybody.
    fn check_since(&mut self, tick: u64, was_one_update: bool) {
        let mut followed = tick;
        for event in self.sim.server_mut().drain_connection_events() {
            if let ConnectionEvent::Joined(id) | ConnectionEvent::Left(id, _) = event
                && id == self.insider
            {
                continue;
            }
            // What a client owns when it leaves, and who has seen that, depends on what came first.
            if let ConnectionEvent::Left(client, _) = event {
                let departure = Moment::of_departure(self.sim.server_mut(), client);
                self.advance_model(followed, &departure);
                followed = departure.tick;
            }
            self.roster.follow(event, &mut self.sim, &mut self.model, &mut self.tally);
        }
        self.advance_model(followed, &Moment::now(self.sim.server()));
        let ticks = self.sim.server().tick() - tick;
        self.tally.count("ticks", ticks);
        self.tally.count("paused ticks", if self.model.clock.is_paused() { ticks } else { 0 });
        self.roster.check_frame(&mut self.sim, &self.model, was_one_update);
        self.audit.check_frame(self.sim.server_mut(), &self.model);
        self.tally.count("exact predictions", self.roster.check_hourglass(&self.sim) as u64);
        self.trade.check_frame(&self.sim, &self.model, &mut self.tally);
        self.loans.check_frame(self.sim.server(), &self.model);
        let insider = self.sim.client_mut(self.insider);
        if insider.take_level_change().is_some() {
            load_level(insider);
        }
    }

    /// Follows the lifespans that end and the sends that are made between `tick` and `until`.
    fn advance_model(&mut self, tick: u64, until: &Moment) {
        self.model.note_expiries(until.tick, |id| !until.units.contains(&id));
        let Setup { send_rate, tick_rate, .. } = self.setup;
        let sends = |tick: u64| tick * u64::from(send_rate) / u64::from(tick_rate);
        if sends(until.tick) > sends(tick) {
            self.model.note_send();
        }
        self.roster.note_rights(&self.model, self.sim.server());
    }

    fn is_ready_to_rest(&self) -> bool {
        let (_, runner) = self.sim.server().iter::<Runner>().next().unwrap();
        let is_idle = self.model.units.values().all(|unit| unit.expiry.is_none())
            && runner.runs_until <= self.sim.server().tick()
            && !self.audit.has_alarms();
        self.roster.is_ready_to_rest(&self.sim) && (is_idle || self.model.clock.is_paused())
    }

    pub fn rest(&mut self) {
        self.roster.call_to_rest(self.sim.server_mut());
        let deadline = self.sim.elapsed() + MAX_UNREST;
        loop {
            self.run_ticks(host::delays(&self.setup).linger);
            if self.is_ready_to_rest() {
                break;
            }
            assert!(self.sim.elapsed() < deadline, "the clients never get back together");
        }
        self.settle();
        let lacks_a_change = self.roster.check_rest(&mut self.sim, &self.model);
        // It is `Sim::settle` that gives the warning without delay.
        let was_warned =
            self.audit.was_warned_of_dormancy() || matches!(self.settling, Settling::Repeated(_));
        assert!(was_warned || !lacks_a_change, "a dormant actor differs in silence");
        self.audit.check_rest(self.sim.server(), &self.model);
        self.loans.check_rest(&self.sim, &self.model);
        for (id, member) in &self.model.clients {
            self.celebrations.check_at_rest(
                self.sim.server(),
                self.sim.client(*id),
                member.version,
            );
        }
        self.model.note_rest();
        self.model.terrain.note_rest(self.sim.server());
        self.trade.bind(&self.sim, &self.model, true);
        self.tally.count("rests", 1);
    }

    fn settle(&mut self) {
        let tick = self.sim.server().tick();
        match &mut self.settling {
            Settling::Noted(noted) => {
                self.sim.settle().unwrap_or_else(|error| panic!("{error}"));
                noted.push(self.sim.server().tick() - tick);
            }
            Settling::Repeated(noted) => {
                let ticks = noted.next().expect("secrets changed the course of the game");
                self.sim.run_until(|sim| sim.server().tick() >= tick + ticks).unwrap();
            }
        }
        self.check_since(tick, false);
    }
}
