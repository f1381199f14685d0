//! Makes deals between purses, and checks in every frame that no client sees half of one.

use std::collections::{BTreeMap, BTreeSet};

use netrole::prelude::*;
use netrole::sim::Sim;

use super::actors::Purse;
use super::model::Model;
use super::props::Props;
use super::script::{Deal, Prop, Sort};
use super::tally::Tally;

/// A purse's index and its id.
type Party = (u8, Id<Purse>);

#[derive(Default)]
pub struct Trade {
    /// The pairs that a client has had just as the server did. The promise is for actors that it holds,
    /// so it covers every deal between them from then on.
    bound: BTreeSet<(ClientId, Party, Party)>,
    /// The purses that went in a deal, with each other party, and the deal's number.
    spent: BTreeMap<[Id<Purse>; 2], u32>,
}

fn parties(server: &Server, props: &Props) -> Vec<Party> {
    props.of_sort(Sort::Purse).map(|(index, id)| (index, server.downcast(id).unwrap())).collect()
}

impl Trade {
    pub fn deal(
        &mut self,
        server: &mut Server,
        props: &mut Props,
        Deal { from, to, broker, padding, is_last }: Deal,
        serial: u32,
    ) -> Option<()> {
        let find = |index| server.downcast::<Purse>(props.id(Prop(Sort::Purse, index))?);
        let (giver, taker) = (find(from)?, find(to).filter(|_| from != to)?);
        let broker = broker.filter(|index| ![from, to].contains(index));
        let broker = broker.and_then(|index| Some((index, find(index)?)));
        if let Some((third, broker)) = broker {
            for (index, party) in [(from, giver), (to, taker)] {
                server.get_mut(party).unwrap().note_deal(third, serial, 0);
                server.get_mut(broker).unwrap().note_deal(index, serial, padding);
            }
        }
        server.get_mut(giver).unwrap().note_deal(to, serial, 0);
        server.get_mut(taker).unwrap().note_deal(from, serial, padding);
        let others = || [taker].into_iter().chain(broker.map(|(_, id)| id));
        server.send_together(others().chain([giver])).unwrap();
        if is_last {
            self.spent.extend(others().map(|other| ([giver, other], serial)));
            props.destroy(server, Prop(Sort::Purse, from));
        }
        Some(())
    }

    pub fn check_frame(&mut self, sim: &Sim, model: &Model, tally: &mut Tally) {
        let (server, props) = (sim.server(), &model.props);
        let is_steady = |me, (_, id): Party| props.is_steady(id.any(), me);
        self.bound.retain(|&(me, one, other)| {
            model.clients.contains_key(&me)
                && is_steady(me, one)
                && is_steady(me, other)
                && check_pair(&self.spent, server, sim.client(me), one, other)
        });
        tally.count("looks at a pair of purses", self.bound.len() as u64);
        self.bind(sim, model, false);
    }

    /// Only at rest is it sure that the server counts a level actor as held which it has never sent.
    pub fn bind(&mut self, sim: &Sim, model: &Model, is_at_rest: bool) {
        let (server, props) = (sim.server(), &model.props);
        let parties = parties(server, props);
        for &me in model.clients.keys() {
            let deals = |purse: &Purse| purse.deals();
            let is_current = |&&(_, id): &&Party| {
                props.is_steady(id.any(), me)
                    && (is_at_rest || sim.client(me).age_of(id).is_some())
                    && sim.client(me).get(id).map(deals) == server.get(id).map(deals)
            };
            let current = || parties.iter().filter(is_current);
            for one in current() {
                self.bound.extend(current().filter(|it| *it != one).map(|it| (me, *one, *it)));
            }
        }
    }
}

/// Says whether there may be more to see of the two.
fn check_pair(
    spent: &BTreeMap<[Id<Purse>; 2], u32>,
    server: &Server,
    client: &Client,
    (index, id): Party,
    (other_index, other_id): Party,
) -> bool {
    let me = client.id().unwrap();
    let last = spent.get(&[id, other_id]).copied();
    // Nothing ties a plain `destroy` or a level's end to what comes after it.
    if !server.contains(other_id) || (!server.contains(id) && last.is_none()) {
        return false;
    }
    let theirs = client.get(other_id).expect("a purse has vanished").last_deal(index);
    match (client.get(id), last) {
        (Some(purse), _) => {
            let ours = purse.last_deal(other_index);
            assert_eq!(ours, theirs, "{me} sees half a deal of {id:?} and {other_id:?}");
            assert!(last.is_none_or(|it| theirs[0] < it), "{me} keeps {id:?}, which is spent");
            true
        }
        (None, last) => {
            let is_paid = last.is_some_and(|last| theirs.iter().all(|it| *it >= last));
            assert!(is_paid, "{me} has lost {id:?} before {other_id:?} was paid");
            false
        }
    }
}
