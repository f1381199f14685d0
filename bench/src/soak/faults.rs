//! What befalls the clients of the random game.

use std::time::Duration;

use netrole::prelude::*;
use netrole::sim::Link;

use super::player::Lamp;
use super::run::{GRACE, Run, TIMEOUT};
use super::unit::Heard;

const fn ms(milliseconds: u64) -> Duration {
    Duration::from_millis(milliseconds)
}

pub(super) struct Guest {
    link: Link,
    is_resumable: bool,
    /// It is sure to have its token.
    pub(super) has_settled: bool,
    /// What it has been through may end its session.
    pub(super) may_go: bool,
    /// The tick in which its link is mended.
    trouble_ends: Option<u64>,
    /// Troubles in a row would add up to more than the grace.
    spared_until: u64,
}

impl Run {
    pub(super) fn join(&mut self) {
        let dice = &mut self.dice;
        let link = Link::new()
            .rtt(ms(dice.pick([0, 120, 300]).unwrap()))
            .jitter(ms(dice.pick([0, 70]).unwrap()));
        let link =
            link.loss(dice.pick([0.0, 0.1, 0.25]).unwrap()).duplicate(0.1).reorder(0.05, ms(200));
        let link = link.max_packet_size(dice.pick([300, 1200]).unwrap());
        let config =
            ClientConfig::default().bandwidth(dice.pick([2500, 100_000]).unwrap()).timeout(TIMEOUT);
        let config = if dice.one_in(2) { config.adaptive_view_delay() } else { config };
        let is_resumable = !dice.one_in(4);
        let id = if is_resumable {
            self.sim.dial_resumable(link.clone(), config)
        } else {
            self.sim.dial(link.clone(), config)
        };
        let client = self.sim.client_mut(id);
        client.insert_resource(Heard::default());
        client.place(0, Lamp::default()).unwrap();
        self.guests.insert(
            id,
            Guest {
                link,
                is_resumable,
                has_settled: false,
                may_go: false,
                trouble_ends: None,
                spared_until: 0,
            },
        );
        self.tally.joins += 1;
    }

    pub(super) fn make_trouble(&mut self, client: ClientId) {
        let (tick, guest) = (self.sim.server().tick(), self.guests.get_mut(&client).unwrap());
        if tick < guest.spared_until
            || self.sim.client(client).is_resuming()
            || self.sim.server().is_interrupted(client)
        {
            return;
        }
        let (link, cut) = (guest.link.clone(), guest.link.clone().loss(1.0));
        let length = self
            .dice
            .pick([ms(300), TIMEOUT / 3, TIMEOUT + GRACE / 4, TIMEOUT + GRACE * 2])
            .unwrap();
        let can_resume = guest.is_resumable && guest.has_settled;
        let mut is_survivable = length < TIMEOUT || (can_resume && length < TIMEOUT + GRACE);
        match self.dice.below(12) {
            0 | 1 => self.sim.set_link(client, cut),
            2 => self.sim.set_links(client, cut, link),
            3 => self.sim.set_links(client, link, cut),
            4 | 5 => self.sim.set_paused(client, true),
            6 => {
                self.sim.set_link(client, link.bandwidth(6000).queue(ms(500)).max_packet_size(200));
                is_survivable = true;
            }
            7..10 => {
                self.sim.break_connection(client);
                is_survivable = can_resume;
            }
            10 => {
                self.sim.client_mut(client).disconnect();
                is_survivable = false;
            }
            _ => {
                self.sim.server_mut().kick(client, "").unwrap();
                is_survivable = false;
            }
        }
        let ends = tick + length.as_millis() as u64 * 30 / 1000;
        (guest.trouble_ends, guest.spared_until) = (Some(ends), ends + 90);
        guest.may_go |= !is_survivable;
    }

    /// Ends the troubles whose time is up, and says whether there are more.
    pub(super) fn mend_links(&mut self) -> bool {
        let tick = self.sim.server().tick();
        for (client, guest) in &mut self.guests {
            if guest.trouble_ends.take_if(|ends| *ends <= tick).is_some() {
                self.sim.set_link(*client, guest.link.clone());
                self.sim.set_paused(*client, false);
            }
        }
        self.guests.values().any(|guest| guest.trouble_ends.is_some())
    }

    pub(super) fn replace(&mut self, client: ClientId) {
        let owned: Vec<_> = self
            .model
            .units
            .keys()
            .copied()
            .filter(|id| self.model.owner(*id) == Some(client))
            .collect();
        owned.into_iter().for_each(|id| self.model.destroy(id));
        self.model.clients.remove(&client);
        self.records.remove(&client);
        self.players.remove(&client);
        self.tally.leaves += 1;
        self.join();
    }
}
