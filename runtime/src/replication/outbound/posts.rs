//! Sends calls, answers, corrections and news of the level, in the order in which they arose.

use super::conditions::Outcomes;
use super::{Publisher, Shared, Subscriber};
use crate::channel::Lane;
use crate::insight::DropReason;
use crate::replication::Down;
use crate::replication::message::Need;
use crate::replication::update::Handle;
use crate::schema::{AnyId, ClientId, write_subset};
use crate::state::Delta;
use crate::wire::{BitReader, BitWriter};
use crate::world::{Call, Error, Post, Seat, World};

fn handle_for(world: &World, call: &Call, seat: Seat) -> Handle {
    world.entries[call.slot].watchers.handle_of(seat).expect("a reliable call opens its records")
}

impl Publisher {
    /// Reports a call from `begin_play` to a client from which the game then kept the actor.
    pub(super) fn report_early_calls(&mut self, world: &mut World, posts: &[Post]) {
        for post in posts {
            let Post::Call(call @ Call { is_early: true, .. }) = post else {
                continue;
            };
            let is_shut_out = |client: &&ClientId| {
                world
                    .members
                    .seat(**client)
                    .is_ok_and(|seat| !world.may_see_last_state(call.slot, seat))
            };
            if let Some(&client) = call.recipients.iter().find(is_shut_out)
                && self.called_early.insert(world.entries[call.slot].kind)
            {
                let rpc = world.rpc_name(call.slot, call.rpc);
                world.report(Error::CalledBeforeSetUp { actor: call.actor, rpc, client });
            }
        }
    }

    /// A reliable call brings its actor to each recipient, whatever has happened since the call.
    pub(super) fn open_for_calls(&mut self, world: &mut World, posts: &[Post]) {
        for post in posts {
            let Post::Call(call @ Call { is_reliable: true, .. }) = post else { continue };
            for client in &call.recipients {
                let Some(seat) = world.members.recipient_seat(*client) else { continue };
                let subscriber = &mut self.subscribers[seat];
                let is_new = !world.entries[call.slot].is_watched_by(seat);
                let handle = subscriber.open(world, &mut self.shared, call.slot);
                if is_new {
                    subscriber.judge_attached(world, &self.pacing, call.slot);
                }
                subscriber.records.extras_mut(handle).called_in = world.tick;
                subscriber.distrust_unverified(world, &self.shared, call.slot);
            }
        }
    }

    pub(super) fn send_posts(&mut self, world: &mut World, posts: Vec<Post>) {
        // All capturing comes first, because it can find corrections, which calls must not pass.
        for post in &posts {
            if let Post::Call(call @ Call { is_reliable: true, .. }) = post {
                for client in &call.recipients {
                    if let Some(seat) = world.members.recipient_seat(*client) {
                        self.capture_for(world, seat, handle_for(world, call, seat));
                    }
                }
            }
        }
        let uncorrected = self.subscribers.iter_mut().flat_map(|subscriber| {
            subscriber.uncorrected.iter().map(|handle| (subscriber.seat, handle))
        });
        for (seat, handle) in uncorrected.collect::<Vec<_>>() {
            self.capture_for(world, seat, handle);
        }
        for subscriber in self.subscribers.iter_mut() {
            for handle in std::mem::take(&mut subscriber.uncorrected).iter() {
                subscriber.correct(world, &mut self.shared, handle);
            }
        }
        for post in posts {
            match post {
                Post::Call(call) => self.send_call(world, &call),
                Post::Predicted { by, serial, spawns, has_run } => {
                    if let Ok(seat) = world.members.seat(by) {
                        self.subscribers[seat].settle_spawns(
                            world,
                            &mut self.shared,
                            serial,
                            spawns,
                            has_run,
                        );
                    }
                }
                Post::Write { .. } => {}
                Post::Answer { to, ticket, result } => {
                    if let Some(seat) = to.and_then(|client| world.members.seat(client).ok()) {
                        let answer = Down::Answer { ticket, is_refused: result.is_none() };
                        self.subscribers[seat].send(Lane::Main, &answer, result.as_ref());
                    }
                }
                Post::Level { epoch, name } => {
                    for subscriber in self
                        .subscribers
                        .iter_mut()
                        .filter(|subscriber| subscriber.level_epoch < epoch)
                    {
                        subscriber.level_epoch = epoch;
                        subscriber.send(
                            Lane::Main,
                            &Down::Level { epoch, name: name.clone() },
                            None,
                        );
                    }
                }
                Post::LevelActorDestroyed(actor) => {
                    for subscriber in self.subscribers.iter_mut() {
                        subscriber.send(Lane::Main, &Down::LevelActorDestroyed(actor), None);
                    }
                }
            }
        }
    }

    fn send_call(&mut self, world: &World, call: &Call) {
        let seats =
            call.recipients.iter().filter_map(|client| world.members.recipient_seat(*client));
        for client in call.recipients.iter().filter(|_| world.tap.is_on) {
            world.note_call(
                world.subject(call.slot, Some(*client)),
                call.rpc,
                &call.shown,
                call.arguments.len_bits(),
                false,
            );
        }
        if !call.is_reliable {
            let mut message =
                Down::UnreliableCall { actor: call.actor, rpc: call.rpc }.header(&mut 0);
            message.append(&call.arguments);
            let bytes = message.to_bytes();
            return seats
                .for_each(|seat| self.subscribers[seat].channel.send_unreliable(bytes.clone()));
        }
        for seat in seats {
            let subscriber = &mut self.subscribers[seat];
            let handle = handle_for(world, call, seat);
            let need = subscriber.require_current(world, &mut self.shared, handle);
            let message = Down::Call { handle, need, rpc: call.rpc, ticket: call.ticket };
            subscriber.send(Lane::Main, &message, Some(&call.arguments));
        }
    }
}

impl Subscriber {
    pub(super) fn note_dropped_calls(&mut self, world: &mut World) {
        for start in self.channel.take_dropped() {
            if let Ok(Down::UnreliableCall { actor, rpc }) =
                Down::read(&mut 0, &mut BitReader::new(&start))
            {
                world.note_dropped(actor, rpc, Some(self.client), DropReason::NoBandwidth);
            }
        }
    }

    /// Sends the actors that a move was predicted to spawn, and one message about all the others.
    fn settle_spawns(
        &mut self,
        world: &World,
        shared: &mut Shared,
        serial: u64,
        spawns: u8,
        has_run: bool,
    ) {
        let Some(first) = AnyId::predicted(self.client, serial, 0) else { return };
        let mut refused = u64::MAX >> (u64::BITS - u32::from(spawns));
        for place in (0..spawns.into()).filter(|_| has_run) {
            let slot = world.find(first.later_spawn(place));
            if let Some(handle) =
                slot.and_then(|slot| world.entries[slot].watchers.handle_of(self.seat))
            {
                self.require_current(world, shared, handle);
                refused &= !(1 << place);
            }
        }
        if refused != 0 {
            let place = refused.trailing_zeros();
            let message =
                Down::Refused { first: first.later_spawn(place), later: refused >> place >> 1 };
            self.send(Lane::Main, &message, None);
        }
    }

    /// Forces the actor's state out, and returns what the client must wait for to have it.
    fn require_current(&mut self, world: &World, shared: &mut Shared, handle: Handle) -> Need {
        let records = &mut self.records;
        // A record does not know which tick is on its way, so this one is sent as well.
        let is_behind = records.unsent.contains(handle)
            || records.reckoned.contains(handle)
            || records.is_unconfirmed(handle);
        records.add_news(handle, is_behind);
        if records.has_news(handle) {
            records.extras_mut(handle).need = world.tick;
        }
        let mut need = Need {
            tick: records.awaited(handle, &shared.versions).unwrap_or_default(),
            annex_tick: 0,
        };
        self.enqueue_news(handle);
        if self.records.extras(handle).is_some_and(|extras| extras.annex_has_news) {
            self.send_annex(world, shared, handle);
        }
        let annex = self.records.extras(handle).and_then(|extras| extras.annex);
        if let Some(annex) =
            annex.filter(|annex| !self.channel.has_delivered(Lane::Bulk, annex.stream_end))
        {
            let extras = self.records.extras_mut(handle);
            (extras.annex_need, need.annex_tick) = (annex.tick, annex.tick);
        }
        need
    }

    /// Tells the owner the server's values of `from = owner` fields.
    fn correct(&mut self, world: &World, shared: &mut Shared, handle: Handle) {
        let visible = self.visible(world, handle, true, &mut Outcomes::default());
        let record = self.records[handle];
        let fields = std::mem::take(&mut self.records.extras_mut(handle).to_correct) & visible;
        if fields == 0 || !shared.views[record.view()].is_owned {
            return;
        }
        self.records.extras_mut(handle).writes.note_correction(fields);
        let (codec, mut body) = (world.codec(record.slot), BitWriter::default());
        write_subset(fields, codec.descriptor().from_owner, &mut body);
        Delta::from_default(codec).write_whole(
            (&shared.versions[shared.current(&self.records, handle)].snapshot).into(),
            fields,
            &mut body,
        );
        let need = self.require_current(world, shared, handle);
        self.send(Lane::Main, &Down::Correct { handle, need }, Some(&body));
    }
}
