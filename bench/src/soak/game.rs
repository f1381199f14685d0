//! Plays one script: turns each step into calls of netrole's, and tells the checks what to expect.

use std::collections::BTreeMap;
use std::panic::resume_unwind;
use std::time::Duration;

use netrole::prelude::*;

use super::actors::{Backpack, Hourglass, Pawn, Planted, Purse, Unit};
use super::edits::{Cast, Editor, agree};
use super::recording::{Ending, Missed, Tape};
use super::script::{
    Call, ClientIndex, FIRST_KEY, Input, Landscaping, Local, Name, Prop, Setup, Sort, Step,
    Streaming, ms,
};
use super::stage::{Settling, Stage};
use super::tally::Tally;
use super::{abuse, bounds, host, saves};

/// What a twin must repeat, and what it must reproduce.
pub struct Trace {
    settling_ticks: Vec<u64>,
    /// A hash of the packets to each guest.
    pub digests: BTreeMap<ClientId, u64>,
}

struct Game {
    setup: Setup,
    stage: Stage,
    cast: Cast,
    backpack: Id<Backpack>,
    /// The number of the step, which is what it writes and calls with.
    serial: u32,
    recording: Option<Tape>,
    is_twin: bool,
    digests: BTreeMap<ClientId, u64>,
}

/// Plays a script to its end. With the `original`'s trace, it has other secrets.
pub fn play(setup: Setup, steps: &[Step], original: Option<&Trace>) -> (Trace, Tally) {
    let (sim, insider, backpack) = host::start(&setup);
    let settling = match original {
        Some(trace) => Settling::Repeated(trace.settling_ticks.clone().into_iter()),
        None => Settling::Noted(Vec::new()),
    };
    let (stage, is_twin) = (Stage::new(setup, sim, insider, settling), original.is_some());
    let mut game = Game {
        setup,
        stage,
        cast: Cast::default(),
        backpack,
        serial: 0,
        recording: None,
        is_twin,
        digests: BTreeMap::new(),
    };
    for step in steps {
        game.serial += 1;
        game.take(*step);
        let Stage { roster, model, sim, .. } = &mut game.stage;
        roster.note_rights(model, sim.server());
    }
    game.finish()
}

impl Game {
    fn editor(&mut self) -> Editor<'_> {
        let Stage { sim, model, .. } = &mut self.stage;
        Editor { server: sim.server_mut(), model, cast: &self.cast, serial: self.serial }
    }

    fn server(&mut self) -> &mut Server {
        self.stage.sim.server_mut()
    }

    fn living(&self, name: Name) -> Option<Id<Unit>> {
        self.cast.unit(name).filter(|id| self.stage.model.units.contains_key(id))
    }

    /// `None` if the step names what is not there.
    fn take(&mut self, step: Step) -> Option<()> {
        let Stage { sim, roster, audit, model, trade, loans, celebrations, tally, .. } =
            &mut self.stage;
        match step {
            Step::RunMs(time) => self.stage.run(ms(time)),
            Step::Settle => self.stage.rest(),
            Step::Sleep => self.stage.sleep(),
            Step::Join(index, manner) => {
                if self.cast.client(index).and_then(|id| roster.guest(id)).is_none() {
                    self.cast.clients[usize::from(index)] = Some(roster.dial(sim, index, manner));
                }
            }
            Step::Trouble(index, trouble, length) => roster
                .guest(self.cast.client(index)?)?
                .start_trouble(sim, &self.setup, trouble, length),
            Step::Abuse(index, abuse) => {
                let client = self.cast.client(index)?;
                abuse::commit(abuse, sim, client, roster.player(client)?, &self.cast);
                roster.guest(client)?.turn_abusive();
                self.stage.tally.count("abuses", 1);
            }
            Step::Bandwidth(index, bytes) => {
                let client = self.cast.client(index)?;
                roster.guest(client)?.upset_views();
                sim.client_mut(client).set_bandwidth(bytes);
            }
            Step::Member(index, group, is_in) => {
                self.editor().set_membership(index, group, is_in)?
            }
            Step::Viewers(index, first, second) => {
                let viewers =
                    second.into_iter().chain([first]).filter_map(|name| self.living(name));
                let viewers = viewers.collect();
                self.editor().set_viewers(index, viewers)?;
            }
            Step::Play(index, play) => {
                roster.player(self.cast.client(index)?)?.play(sim, play, &self.cast)
            }
            Step::Spawn(name, birth) => {
                if self.living(name).is_none() {
                    let id = self.editor().spawn(birth);
                    self.cast.units[usize::from(name)] = Some(id);
                    if birth.announces {
                        self.note_call(id, Call::Shout);
                    }
                }
            }
            Step::Place(name, saved) => {
                let vault = self.secret().unwrap_or_default();
                let id = self.editor().place(name, saved, vault)?;
                self.cast.units[usize::from(name)] = Some(id);
                self.watch_in_twins(id);
            }
            Step::ChangeLevel => {
                sim.server_mut().change_level(format!("level {}", self.serial));
                self.stage.model.change_level();
            }
            Step::Edit(name, edit) => {
                let id = self.cast.unit(name)?;
                self.editor().edit(id, edit)?;
            }
            Step::Call(name, call) => self.call(self.living(name)?, call),
            Step::Input(name, input) => self.give_input(name, input),
            Step::Local(index, name, local) => {
                self.act_locally(index, self.cast.unit(name)?, local)?
            }
            Step::Alarm(name, delay) => {
                let (id, Stage { sim, audit, model, .. }) = (self.living(name)?, &mut self.stage);
                audit.set_alarm(sim.server_mut(), model, id, ms(delay), self.serial);
            }
            Step::CancelAlarm => audit.cancel_alarm(sim.server_mut()),
            Step::Hide(name) => {
                self.hide_in_purse();
                let (id, secret, backpack) = (self.living(name)?, self.secret()?, self.backpack);
                self.server().get_mut(backpack)?.gold += secret.len() as u32;
                self.server().get_mut(id)?.vault = secret;
                if name < FIRST_KEY {
                    let insider = self.stage.insider();
                    self.server().set_viewer(insider, id).unwrap();
                }
            }
            Step::Carry(name) => {
                let (id, backpack) = (self.living(name)?, self.backpack);
                self.server().attach(backpack, id).unwrap();
            }
            Step::Explain(name, index) => {
                let (id, client) = (self.cast.unit(name)?, self.cast.client(index)?);
                let is_valid =
                    self.living(name).is_some() && self.stage.model.clients.contains_key(&client);
                for field in ["position", "secret", "list", "aim"] {
                    agree(self.server().explain(id, field, client).map(drop), is_valid);
                }
            }
            Step::Profile(is_on) => {
                sim.server_mut().set_profiling(is_on);
                self.stage.is_profiling = is_on;
            }
            Step::Panic(name) => {
                let id = self.living(name)?;
                self.server().with(id, |_, cx| plant_panic(cx)).unwrap();
            }
            Step::Record => {
                let tape = Tape::start(sim.server_mut());
                self.end_recording();
                self.recording = Some(tape);
            }
            Step::StopRecording => {
                sim.server_mut().stop_recording();
                self.end_recording();
            }
            Step::Create(prop) => {
                if self.setup.has_rink || matches!(prop.0, Sort::Purse | Sort::Parcel) {
                    model.props.create(sim.server_mut(), prop)?;
                }
            }
            Step::Handle(prop, handling) => {
                let clients: Vec<_> = roster.admitted().collect();
                model.props.handle(sim.server_mut(), (&self.cast, &clients), prop, handling)?;
            }
            Step::Deal(deal) => {
                trade.deal(sim.server_mut(), &mut model.props, deal, self.serial)?;
                tally.count("deals", 1);
            }
            Step::Lend(prop, index) => {
                let to = match index {
                    Some(index) => Some(self.cast.client(index)?),
                    None => None,
                };
                let has_begun = loans.lend(sim.server_mut(), model, model.props.id(prop)?, to);
                tally.count("loans", has_begun.into());
            }
            Step::Scribble(scribble) => loans.scribble(sim, model, scribble, self.serial),
            Step::Skate(index, skate) => {
                roster.skater(self.cast.client(index)?)?.play(sim, skate, model, self.serial)
            }
            Step::Predict(index, prop, is_predicted) => self.predict(index, prop, is_predicted)?,
            Step::Refill(sand) => Hourglass::refill(sim.server_mut(), sand.into())?,
            Step::Pause(is_paused) => {
                model.clock.set_paused(sim.server_mut(), is_paused && self.setup.has_pauses)
            }
            Step::TimeScale(scale) => model.clock.set_scale(sim.server_mut(), scale),
            Step::Landscape(chunk, work) => {
                let clients: Vec<_> = roster.admitted().collect();
                let people = (&self.cast, &clients[..]);
                model.terrain.landscape(sim.server_mut(), people, (chunk, work), self.serial)?;
                tally.count("unloads by the server", matches!(work, Landscaping::Unload).into());
            }
            Step::Stream(index, chunk, work) => {
                let client = self.cast.client(index)?;
                let is_recorded = roster.guest(client)?.tape().is_some();
                let client = (sim.client_mut(client), is_recorded);
                model.terrain.stream(client, (chunk, work), self.serial)?;
                tally.count("unloads by clients", matches!(work, Streaming::Unload).into());
            }
            Step::Reload(index, sort) => {
                model.props.reload(sim.client_mut(self.cast.client(index)?), sort)?;
                tally.count("unloads by clients", 1);
            }
            Step::Celebrate => celebrations.celebrate(sim.server_mut(), model, self.serial),
            Step::Save => {
                saves::copy_of(sim.server(), model, &self.setup);
                tally.count("saves beside the game", 1);
            }
            Step::Restart => self.restart(),
            Step::DrainMs(notice) => {
                self.stage.drain(ms(notice));
                self.restart();
            }
        }
        Some(())
    }

    /// That a level actor once differed is no secret, and is noticed only when watched. So both twins
    /// watch it, wherever their insiders look.
    fn watch_in_twins(&mut self, id: Id<Unit>) {
        if self.setup.has_twin {
            let insider = self.stage.insider();
            self.server().override_relevancy(insider, id, Some(true)).unwrap();
        }
    }

    fn note_digests(&mut self) {
        let Stage { sim, roster, .. } = &self.stage;
        self.digests.extend(roster.all().map(|id| (id, sim.traffic(id).down_digest)));
    }

    fn restart(&mut self) {
        self.note_digests();
        (self.recording, self.cast.clients) = (None, Default::default());
        self.stage.restart();
        let owner = self.stage.sim.server().owner_of(self.backpack);
        assert_eq!(
            owner,
            Some(self.stage.insider()),
            "the insider's account has lost its backpack"
        );
        let placed = self.stage.model.units.iter().filter(|(_, facts)| facts.is_placed);
        Vec::from_iter(placed.map(|(id, _)| *id))
            .into_iter()
            .for_each(|id| self.watch_in_twins(id));
    }

    fn predict(
        &mut self,
        index: ClientIndex,
        prop: Option<Prop>,
        is_predicted: bool,
    ) -> Option<()> {
        let client = self.stage.sim.client_mut(self.cast.client(index)?);
        let ids = match prop {
            Some(prop) => vec![self.stage.model.props.id(prop)?],
            None => client.iter::<Pawn>().map(|(id, _)| id.any()).collect(),
        };
        let can_be = prop.is_none_or(|Prop(sort, _)| matches!(sort, Sort::Puck | Sort::Crate));
        for id in ids {
            let is_valid = client.contains(id) && (can_be || !is_predicted);
            agree(client.set_predicted(id, is_predicted), is_valid);
        }
        Some(())
    }

    /// Whether the insider subscribes is as secret as what it is then sent.
    fn hide_in_purse(&mut self) -> Option<()> {
        let (secret, insider) = (self.secret(), self.stage.insider());
        let (id, server) = (self.stage.model.props.id(Prop(Sort::Purse, 1))?, self.server());
        server.flush(id).unwrap();
        let Some(secret) = secret else { return server.unsubscribe(insider, id).ok() };
        server.subscribe(insider, id).unwrap();
        server.get_mut(server.downcast::<Purse>(id)?)?.lining = secret;
        Some(())
    }

    /// A value for a vault. The twins differ in whether there is one, and in its size.
    fn secret(&self) -> Option<Vec<u8>> {
        let len = [0, 2, 2000][(self.serial as usize + usize::from(self.is_twin)) % 3];
        (len > 0).then(|| vec![self.serial as u8; len])
    }

    fn call(&mut self, id: Id<Unit>, call: Call) {
        // The audience is that of the moment of the call, and a last word ends the unit.
        let audience = self.note_call(id, call);
        let (serial, Stage { sim, audit, model, .. }) = (self.serial, &mut self.stage);
        let make = |unit: &mut Unit, cx: &mut Authority<Unit>| match call {
            Call::Shout => unit.shout(cx, serial, unit.stamp),
            Call::Ask => audit.expect_reply(
                serial,
                unit.ask(cx, serial, unit.stamp),
                audience.first().copied(),
            ),
            Call::Wave => unit.wave(cx, serial),
            Call::LastWord => {
                cx.defer(id, move |unit, cx| unit.shout(cx, serial, unit.stamp));
                cx.destroy(id).unwrap();
            }
        };
        sim.server_mut().with(id, make).unwrap();
        if matches!(call, Call::LastWord) {
            model.destroy(id);
        }
    }

    fn note_call(&mut self, id: Id<Unit>, call: Call) -> Vec<ClientId> {
        let Stage { sim, roster, model, tally, .. } = &mut self.stage;
        tally.count("calls", 1);
        roster.note_call(model, sim.server(), id, call, self.serial)
    }

    /// Each client acts on the named unit if it takes that for its own, or else on another that it does.
    fn give_input(&mut self, name: Name, input: Input) {
        let (serial, Stage { sim, roster, model, audit, tally, .. }) =
            (2 * self.serial, &mut self.stage);
        for me in roster.admitted() {
            let client = sim.client_mut(me);
            // Nothing that a client writes to a temporary or torn-off actor is sent.
            let owned = client.owned::<Unit>().filter(|id| !model.left_to_clients.contains(id));
            let chosen = owned.max_by_key(|id| (Some(*id) == self.cast.unit(name), *id));
            let Some(id) = chosen.filter(|_| client.is_connected()) else { continue };
            let act = |unit: &mut Unit, cx: &mut Cx<Unit>| match input {
                Input::Aim => unit.aim.1 = serial,
                Input::BadAim => unit.aim.1 = serial + 1,
                Input::Retouch => unit.retouch(serial),
                Input::Order => unit.order(cx, me, unit.aim),
                Input::Hint => unit.hint(cx, me, unit.aim),
                Input::Crash => unit.crash(cx),
            };
            client.with(id, act).unwrap();
            match input {
                Input::Aim => audit.expect_aim(id, me, serial),
                Input::BadAim => _ = model.contested.insert(id),
                _ => {}
            }
            tally.count("inputs", 1);
        }
    }

    fn act_locally(&mut self, index: ClientIndex, id: Id<Unit>, local: Local) -> Option<()> {
        let client = self.stage.sim.client_mut(self.cast.client(index)?);
        match local {
            Local::Destroy => {
                let is_destroyed = client.destroy(id).is_ok();
                assert!(
                    !is_destroyed || self.stage.model.left_to_clients.contains(&id),
                    "a client destroyed {id:?}"
                );
            }
            Local::Simulate(is_simulated) => {
                _ = agree(client.set_simulated_locally(id, is_simulated), client.contains(id))
            }
            Local::Panic => client.with(id, |_, cx| plant_panic(cx)).ok()?,
        }
        Some(())
    }

    /// For a recording that has just been told to end, which it does with the next send.
    fn end_recording(&mut self) {
        let Some(tape) = self.recording.take() else { return };
        let stage = &mut self.stage;
        let mut ending = Ending::of(&stage.model, stage.sim.server().scene());
        stage.run_past_a_send();
        // The server may have detached or destroyed some by itself meanwhile.
        ending.retain_same(&Ending::of(&stage.model, stage.sim.server().scene()));
        tape.check(&ending, &Missed::new(), self.setup.has_rink, &mut stage.tally);
    }

    fn finish(mut self) -> (Trace, Tally) {
        // Every game ends with a recording, which dropping the server completes.
        let tape = self.recording.take().unwrap_or_else(|| Tape::start(self.server()));
        self.stage.rest();
        let settling_ticks = self.stage.settling_ticks();
        self.note_digests();
        let Stage { mut sim, model, roster, mut tally, .. } = self.stage;
        roster.finish(&sim, &model, &mut tally);

        let ending = Ending::of(&model, sim.server().scene());
        let server = std::mem::replace(
            sim.server_mut(),
            Server::new(&Schema::new(""), ServerConfig::default()),
        );
        tally.note_peak("bytes in a server", bounds::check_heap(server) as u64);
        tape.check(&ending, &Missed::new(), self.setup.has_rink, &mut tally);
        (Trace { settling_ticks, digests: self.digests }, tally)
    }
}

fn plant_panic(cx: &mut Cx<Unit>) {
    cx.after(Duration::ZERO, |_, _| resume_unwind(Box::new(Planted)));
}
