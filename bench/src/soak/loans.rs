//! Lends parcels and pucks, has clients write to them, and checks whose writes count.

use std::collections::BTreeMap;

use netrole::prelude::*;
use netrole::sim::Sim;

use super::actors::{Mark, Parcel, Puck};
use super::edits::agree;
use super::model::Model;
use super::script::{Scribble, Sort};

#[derive(Default)]
struct Loan {
    holder: Option<ClientId>,
    /// What the server had after the last frame.
    mark: Mark,
    /// Its holder has known of it since the last rest, and has written nothing that is turned down.
    is_quiet: bool,
    /// The holder's last write in that time.
    expected: Mark,
}

#[derive(Default)]
pub struct Loans(BTreeMap<AnyId, Loan>);

fn lendable(model: &Model) -> impl Iterator<Item = AnyId> {
    [Sort::Parcel, Sort::Puck].into_iter().flat_map(|it| model.props.of_sort(it)).map(|(_, id)| id)
}

impl Loans {
    /// To nobody takes it back. Says whether a loan began.
    pub fn lend(
        &mut self,
        server: &mut Server,
        model: &Model,
        id: AnyId,
        to: Option<ClientId>,
    ) -> bool {
        let (is_lendable, loan) =
            (lendable(model).any(|it| it == id), self.0.entry(id).or_default());
        let is_done = match to {
            Some(client) => {
                let is_free = loan.holder.is_none_or(|holder| holder == client);
                let is_valid = is_lendable && is_free && model.clients.contains_key(&client);
                agree(server.lend(id, client), is_valid)
            }
            None => agree(server.take_back(id), is_lendable),
        };
        let has_changed = is_done && loan.holder != to;
        if has_changed {
            (loan.holder, loan.is_quiet) = (to, false);
        }
        has_changed && to.is_some()
    }

    /// No loan outlasts its server.
    pub fn end_all(&mut self) {
        self.0.values_mut().for_each(|loan| *loan = Loan { mark: loan.mark, ..Loan::default() });
    }

    /// Every client writes to what it takes itself to hold, which may be out of date.
    pub fn scribble(&mut self, sim: &mut Sim, model: &Model, scribble: Scribble, serial: u32) {
        for (&me, id) in model.clients.keys().flat_map(|me| lendable(model).map(move |id| (me, id)))
        {
            let (client, loan) = (sim.client_mut(me), self.0.entry(id).or_default());
            let is_held = client.holder_of(id).is_some();
            if let Some(puck) = client.downcast::<Puck>(id).filter(|_| is_held) {
                client.get_mut(puck).unwrap().position[1] = (serial % 7) as f32;
            }
            let parcel = client.downcast::<Parcel>(id).and_then(|id| client.get_mut(id));
            let Some(parcel) = parcel.filter(|_| is_held || scribble == Scribble::Unasked) else {
                continue;
            };
            parcel.mark = Some((me, 2 * serial + u32::from(scribble == Scribble::Invalid)));
            parcel.price += u32::from(scribble == Scribble::Unasked);
            if loan.holder == Some(me) {
                loan.expected = parcel.mark;
                loan.is_quiet &= scribble != Scribble::Invalid;
            }
        }
    }

    pub fn check_frame(&mut self, server: &Server, model: &Model) {
        for id in lendable(model) {
            let loan = self.0.entry(id).or_default();
            if let Some(parcel) = server.downcast::<Parcel>(id).and_then(|id| server.get(id)) {
                let old = std::mem::replace(&mut loan.mark, parcel.mark);
                let is_rightful = parcel.mark.is_some_and(|(writer, serial)| {
                    loan.holder == Some(writer) && serial.is_multiple_of(2)
                });
                assert!(old == parcel.mark || is_rightful, "{id} took the write {:?}", parcel.mark);
                assert_eq!(parcel.price, 0, "a client wrote the server's field of {id}");
            }
            loan.holder.take_if(|holder| !model.clients.contains_key(holder));
            let told = (server.contains(id), server.holder_of(id), server.is_lent(id));
            assert_eq!(told, (true, loan.holder, loan.holder.is_some()), "the loan of {id}");
        }
    }

    pub fn check_rest(&mut self, sim: &Sim, model: &Model) {
        for id in lendable(model) {
            let loan = self.0.entry(id).or_default();
            for &me in model.clients.keys() {
                let (client, is_shown) = (sim.client(me), model.props.is_shown(id, me));
                let holder = loan.holder.filter(|holder| is_shown && *holder == me);
                assert_eq!(client.holder_of(id), holder, "the holder of {id} on {me}");
                let is_lent = loan.holder.is_some();
                assert!(!is_shown || client.is_lent(id) == is_lent, "the loan of {id} on {me}");
                // A level actor that the server has never sent leaves the set once it is mispredicted.
                let was_sent = client.age_of(id).is_some();
                if is_shown && was_sent && client.downcast::<Puck>(id).is_some() {
                    assert_eq!(client.is_predicted(id), !is_lent, "{me} predicting {id}");
                }
            }
            let is_sure = loan.holder.is_some_and(|holder| model.props.is_steady(id, holder));
            if let Some(expected) = loan.expected.take().filter(|_| is_sure && loan.is_quiet) {
                assert_eq!(loan.mark, Some(expected), "the holder's write to {id} was lost");
            }
            loan.is_quiet = true;
        }
    }
}
