//! The admitted clients, as game code sees them.

use std::collections::BTreeMap;
use std::ops::Index;

use super::{Error, Relation, World};
use crate::schema::{AnyId, ClientId};

/// A client's place in the server's tables. Seats are reused; ids are not.
pub(crate) type Seat = u16;

pub(crate) struct Member {
    pub(crate) id: ClientId,
    pub(crate) groups: Vec<u64>,
    /// The actors that it looks through.
    pub(crate) viewers: Vec<AnyId>,
    /// The last of its moves that was run or dropped.
    pub(crate) last_move: u64,
}

#[derive(Default)]
pub(crate) struct Members {
    by_seat: Vec<Option<Member>>,
    pub(crate) seats: BTreeMap<ClientId, Seat>,
    /// Clients whose groups or viewers have changed.
    pub(crate) unreviewed: Vec<Seat>,
    /// Clients that the game has kicked, with the message for each.
    pub(crate) kicked: Vec<(ClientId, String)>,
}

impl Member {
    pub(crate) fn is_observer(&self) -> bool {
        self.id == ClientId::OBSERVER
    }
}

impl Members {
    /// The game's own, without the observer.
    pub(crate) fn clients(&self) -> impl Iterator<Item = ClientId> {
        self.seats.range(..ClientId::OBSERVER).map(|(client, _)| *client)
    }

    pub(crate) fn count(&self) -> usize {
        self.seats.len() - usize::from(self.seats.contains_key(&ClientId::OBSERVER))
    }

    pub(crate) fn admit(&mut self, id: ClientId, seat: Seat) {
        let seats = self.by_seat.len().max(seat as usize + 1);
        self.by_seat.resize_with(seats, || None);
        self.by_seat[seat as usize] =
            Some(Member { id, groups: Vec::new(), viewers: Vec::new(), last_move: 0 });
        self.seats.insert(id, seat);
        self.unreviewed.push(seat);
    }

    /// The game may pass on any id that a client has made up, so this never finds the observer.
    pub(crate) fn seat(&self, client: ClientId) -> Result<Seat, Error> {
        self.recipient_seat(client)
            .filter(|_| client != ClientId::OBSERVER)
            .ok_or(Error::NoSuchClient(client))
    }

    pub(crate) fn recipient_seat(&self, client: ClientId) -> Option<Seat> {
        self.seats.get(&client).copied()
    }

    pub(crate) fn note_move(&mut self, seat: Seat, serial: u64) {
        self.by_seat[seat as usize].iter_mut().for_each(|member| member.last_move = serial);
    }

    /// Changes a client's groups or viewers.
    pub(crate) fn edit(
        &mut self,
        client: ClientId,
        edit: impl FnOnce(&mut Member),
    ) -> Result<(), Error> {
        let seat = self.seat(client)?;
        if let Some(member) = &mut self.by_seat[seat as usize] {
            let before = (member.groups.clone(), member.viewers.clone());
            edit(member);
            if (&before.0, &before.1) != (&member.groups, &member.viewers)
                && !self.unreviewed.contains(&seat)
            {
                self.unreviewed.push(seat);
            }
        }
        Ok(())
    }
}

impl Index<Seat> for Members {
    type Output = Member;

    #[inline]
    fn index(&self, seat: Seat) -> &Member {
        self.by_seat[seat as usize].as_ref().expect("a seat is forgotten when its client leaves")
    }
}

impl World {
    /// Destroys what a departing client still owns, and forgets it.
    pub(crate) fn dismiss(&mut self, client: ClientId) {
        self.batch(|world| {
            for slot in world.owned_by(client) {
                world.doom(slot);
            }
        });
        // `end_play` may have given it more.
        for slot in self.relations.of(Relation::OwnedByClient(client)).collect::<Vec<_>>() {
            self.assign_owner(slot, None);
        }
        for slot in self.relations.of(Relation::OverriddenFor(client)).collect::<Vec<_>>() {
            self.set_override(slot, client, None);
        }
        if let Some(seat) = self.members.seats.remove(&client) {
            self.members.by_seat[seat as usize] = None;
            self.members.unreviewed.retain(|other| *other != seat);
        }
        self.replies.fail_all_from(Some(client));
    }
}
