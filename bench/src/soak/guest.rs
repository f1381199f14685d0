//! One client's connection: its link, what befalls that, and its loading of levels.

use std::time::Duration;

use netrole::prelude::*;
use netrole::sim::{Link, Sim};
use netrole::{Cause, Disconnect, Options};

use super::actors::{self, CONGESTED_PACKET, SmallestPacket, Unit, VERSION};
use super::recording::{Missed, Tape};
use super::script::{
    ClientIndex, FIRST_KEY, Length, Manner, NAMES, Quality, Setup, TIMEOUT, Trouble, ms,
};
use super::{props, terrain};

/// After a trouble, so that two in a row do not add up to more than the grace.
const RESPITE: Duration = Duration::from_secs(3);
const HIDDEN_FRAME: Duration = Duration::from_millis(100);

pub struct Guest {
    id: ClientId,
    manner: Manner,
    account: Option<ClientIndex>,
    link: Link,
    tape: Option<Tape>,
    /// It is sure to have its token for resuming.
    has_settled: bool,
    /// What it has been through may end its session.
    may_go: bool,
    is_abusive: bool,
    /// The trouble that it is in, and when that ends.
    trouble: Option<(Trouble, Duration)>,
    spared_until: Duration,
    /// While it is hidden, the end of the frames that it skips.
    dozes_until: Option<Duration>,
    /// From when on nothing has upset its views, if its link lets them be known at all.
    steady_from: Option<Duration>,
    loaded_at: Option<Duration>,
    missed: Missed,
}

pub fn load_level(client: &mut Client) {
    for key in FIRST_KEY..NAMES {
        client.place(key.into(), Unit::loaded(key)).unwrap();
    }
    props::load(client);
    terrain::load(client);
    client.finish_loading();
}

impl Guest {
    pub fn dial(sim: &mut Sim, (index, manner): (ClientIndex, Manner), setup: &Setup) -> Self {
        let version = if setup.has_old_clients { manner.version } else { VERSION };
        let (manner, account) = (Manner { version, ..manner }, manner.has_account.then_some(index));
        let link = Link::new().rtt(ms(manner.rtt_ms));
        let link = match manner.quality {
            Quality::Clean => link,
            Quality::Lossy => link.loss(0.1).duplicate(0.1),
            Quality::Terrible => {
                link.loss(0.25).jitter(ms(70)).duplicate(0.1).reorder(0.05, ms(200))
            }
        };
        let packet_bytes = if manner.has_small_packets { 300 } else { 1200 };
        let link = link.max_packet_size(packet_bytes);
        let config = ClientConfig::default()
            .timeout(TIMEOUT)
            .input_delay(ms(manner.input_delay_ms))
            .max_rollback(ms(manner.max_rollback_ms));
        let config = if manner.has_small_budget { config.bandwidth(2500) } else { config };
        let config = if manner.rtt_ms == 120 { config.adaptive_view_delay() } else { config };
        let options =
            if manner.is_deferred { Options::new().with("wait", "") } else { Options::new() };
        let options = account.iter().fold(options, |all, it| all.with("account", it.to_string()));
        let (schema, config) =
            (actors::schema(setup.has_rink).version(version), config.options(options));
        let id = match manner.is_resumable {
            true => sim.dial_resumable_as(&schema, link.clone(), config),
            false => sim.dial_as(&schema, link.clone(), config),
        };
        let (now, client) = (sim.elapsed(), sim.client_mut(id));
        let tape = manner.is_recorded.then(Tape::default);
        if let Some(tape) = &tape {
            client.record(tape.clone()).unwrap();
        }
        actors::prepare_client(client, setup.has_rink);
        client.insert_resource(SmallestPacket(packet_bytes));
        let is_clean = matches!(manner.quality, Quality::Clean) && !manner.has_small_budget;
        let mut guest = Self {
            id,
            manner,
            account,
            link,
            tape,
            has_settled: false,
            may_go: false,
            is_abusive: false,
            trouble: None,
            spared_until: now,
            dozes_until: None,
            steady_from: is_clean.then_some(now + RESPITE),
            loaded_at: Some(now + ms(manner.loading_ms)),
            missed: Missed::new(),
        };
        guest.attend(sim);
        guest
    }

    pub fn id(&self) -> ClientId {
        self.id
    }

    pub fn version(&self) -> u32 {
        self.manner.version
    }

    pub fn account(&self) -> Option<ClientIndex> {
        self.account
    }

    pub fn max_rollback(&self) -> Duration {
        ms(self.manner.max_rollback_ms)
    }

    pub fn tape(&self) -> Option<&Tape> {
        self.tape.as_ref()
    }

    pub fn missed(&self) -> &Missed {
        &self.missed
    }

    pub fn note_lapsed(&mut self, sim: &Sim, level_actors: impl Iterator<Item = Id<Unit>>) {
        if !self.has_loaded(sim) {
            self.missed
                .extend(level_actors.filter_map(|id| Some((id, sim.server().get(id)?.stamp))));
        }
    }

    fn has_loaded(&self, sim: &Sim) -> bool {
        self.loaded_at.is_none() && sim.client(self.id).level() == sim.server().level()
    }

    pub fn trouble(&self) -> Option<Trouble> {
        self.trouble.map(|(trouble, _)| trouble)
    }

    pub fn skips_frame(&self) -> bool {
        self.trouble() == Some(Trouble::Frozen) || self.dozes_until.is_some()
    }

    pub fn is_steady(&self, now: Duration) -> bool {
        self.steady_from.is_some_and(|from| now >= from)
    }

    /// For good, since a backlog can last.
    pub fn upset_views(&mut self) {
        self.steady_from = None;
    }

    pub fn is_abusive(&self) -> bool {
        self.is_abusive
    }

    pub fn turn_abusive(&mut self) {
        self.is_abusive = true;
        self.upset_views();
    }

    pub fn start_trouble(
        &mut self,
        sim: &mut Sim,
        setup: &Setup,
        trouble: Trouble,
        length: Length,
    ) {
        let (id, now) = (self.id, sim.elapsed());
        if now < self.spared_until || !self.is_calm(sim) {
            return;
        }
        let length = match length {
            Length::Blink => ms(300),
            Length::WithinTimeout => TIMEOUT / 3,
            Length::WithinGrace => TIMEOUT + setup.resume_grace / 2,
            Length::BeyondGrace => TIMEOUT + setup.resume_grace + RESPITE,
        };
        let (link, cut) = (self.link.clone(), self.link.clone().loss(1.0));
        match trouble {
            Trouble::Cut | Trouble::CutWhileCalling => sim.set_link(id, cut),
            Trouble::CutDown => sim.set_links(id, cut, link),
            Trouble::CutUp => sim.set_links(id, link, cut),
            Trouble::Frozen | Trouble::Hidden => {}
            Trouble::Stalling => {
                sim.set_link(id, link.schedule(1500, (600..=1000).map(ms)).queue(ms(2000)));
            }
            Trouble::Congested => {
                sim.client_mut(id).insert_resource(SmallestPacket(CONGESTED_PACKET));
                sim.set_link(
                    id,
                    link.bandwidth(6000).queue(ms(500)).max_packet_size(CONGESTED_PACKET),
                );
            }
            Trouble::Broken => sim.break_connection(id),
            Trouble::Leaves => sim.client_mut(id).disconnect(),
            Trouble::Kicked => sim.server_mut().kick(id, "").unwrap(),
        }
        let can_resume = self.manner.is_resumable && self.has_settled;
        let (is_survivable, length) = match trouble {
            Trouble::Congested => (true, length.min(TIMEOUT)),
            Trouble::Hidden | Trouble::Stalling => (true, length),
            Trouble::Broken => (can_resume, Duration::ZERO),
            Trouble::Leaves | Trouble::Kicked => (false, Duration::ZERO),
            _ => {
                (length < TIMEOUT || (can_resume && length < TIMEOUT + setup.resume_grace), length)
            }
        };
        self.may_go |= !is_survivable;
        (self.trouble, self.spared_until) = (Some((trouble, now + length)), now + length + RESPITE);
        self.upset_views();
    }

    /// Ends a trouble whose time is up, and loads a level when that has taken long enough.
    pub fn attend(&mut self, sim: &mut Sim) {
        let now = sim.elapsed();
        if self.trouble.take_if(|(_, end)| *end <= now).is_some() {
            sim.set_link(self.id, self.link.clone());
        }
        self.dozes_until = match self.dozes_until {
            Some(end) => Some(end).filter(|end| now < *end),
            None => (self.trouble() == Some(Trouble::Hidden)).then_some(now + HIDDEN_FRAME),
        };
        if self.manner.is_deferred {
            // It fails unless the client is waiting.
            _ = sim.server_mut().admit(self.id);
        }
        let client = sim.client_mut(self.id);
        if client.take_level_change().is_some() {
            self.loaded_at = Some(now + ms(self.manner.loading_ms));
        }
        if self.loaded_at.take_if(|time| *time <= now).is_some() {
            load_level(client);
        }
    }

    /// Whether both ends take the connection to be up, and nothing is being done to it.
    pub fn is_calm(&self, sim: &Sim) -> bool {
        let (client, server) = (sim.client(self.id), sim.server());
        self.trouble.is_none()
            && client.is_connected()
            && !client.is_resuming()
            && !server.is_interrupted(self.id)
            && server.stats(self.id).is_some()
    }

    /// Whether a rest can begin: no timeout is still to come, and the level is loaded.
    pub fn is_ready_to_rest(&self, sim: &Sim) -> bool {
        self.is_calm(sim)
            && sim.elapsed() >= self.spared_until
            && self.has_loaded(sim)
            && sim.client(self.id).is_flushed()
    }

    pub fn note_rest(&mut self) {
        (self.has_settled, self.may_go) = (true, false);
    }

    pub fn check_departure(&self, reason: &Disconnect) {
        let is_expected = match reason.cause() {
            Cause::Malformed | Cause::OverLimit | Cause::Overloaded => self.is_abusive,
            _ => self.may_go || self.is_abusive,
        };
        assert!(is_expected, "{} is gone: {reason}", self.id);
    }
}
