//! Reads packets and messages into replicas and orders.

use super::history::{Arrival, Decoded, History};
use super::orders::{Body, Order};
use super::replica::{Annex, Applied};
use super::{Key, Mirror, Observation};
use crate::channel::{Channel, Lane, Messages, Packet};
use crate::replication::update::{Cursor, Handle, Identity};
use crate::replication::{Down, Up};
use crate::schema::{AnyId, read_subset};
use crate::state::Delta;
use crate::state::{Baseline, Baselines};
use crate::transport::Disconnect;
use crate::wire::{BitReader, Malformed};
use crate::world::{Subject, World};

const OUT_OF_PLACE: Malformed =
    Malformed("a message came on the wrong channel or at the wrong time");

impl Mirror {
    pub(crate) fn read_packet(
        &mut self,
        world: &mut World,
        channel: &mut Channel,
        packet: &Packet,
        messages: Messages,
    ) -> Result<(), Disconnect> {
        world.tap.server_tick = world.tap.server_tick.max(packet.tick);
        let (mut reader, mut cursor) = (packet.payload(), Cursor::default());
        let (horizon, tick) = (packet.horizon, packet.tick);
        let arrival =
            Arrival { sequence: Some(packet.sequence), resolved: packet.resolved, horizon, tick };
        while let Some(handle) = cursor.read_handle(&mut reader)? {
            self.read_update(world, handle, &arrival, &mut cursor, &mut reader)?;
        }
        for message in messages.bulk {
            self.read_bulk(world, BitReader::new(&message), horizon)?;
        }
        for message in messages.main {
            self.read_main(world, channel, message)?;
        }
        for bytes in messages.unreliable {
            let mut reader = BitReader::new(&bytes);
            let Down::UnreliableCall { actor, rpc } = Down::read(&mut 0, &mut reader)? else {
                return Err(OUT_OF_PLACE.into());
            };
            let position = reader.position();
            self.unreliable_calls.push((actor, rpc, Body { bytes, position }));
        }
        Ok(())
    }

    fn replica_of(&mut self, handle: Handle) -> Key {
        *self.threads.get(handle).replica.get_or_insert_with(|| self.replicas.add())
    }

    fn freshen(&mut self, key: Key) {
        if !std::mem::replace(&mut self.replicas[key].is_fresh, true) {
            self.fresh.push(key);
        }
    }

    #[inline]
    fn read_update(
        &mut self,
        world: &mut World,
        handle: Handle,
        arrival: &Arrival,
        cursor: &mut Cursor,
        reader: &mut BitReader,
    ) -> Result<(), Malformed> {
        if world.client.is_none() {
            return Err(OUT_OF_PLACE);
        }
        let thread = self.threads.get(handle);
        if arrival.tick < thread.closed_in {
            return read_aside(
                thread.previous.get_or_insert_default(),
                world,
                arrival,
                cursor,
                reader,
            )
            .map(drop);
        }
        if thread.previous.is_some() {
            thread.previous = None;
        }
        let decoded = thread.history.read(world, arrival, cursor, reader)?;
        let key = *thread.replica.get_or_insert_with(|| self.replicas.add());
        let replica = &mut self.replicas[key];
        observe(&mut self.observed, world, &decoded);
        if let Some(applied) = &mut replica.applied {
            if decoded.is_reframed {
                applied.is_direct = false;
            }
            if applied.is_direct && write_directly(world, applied, &decoded, &mut self.rewritten)? {
                return Ok(());
            }
            applied.is_direct = false;
        }
        replica.handle = Some(handle);
        replica.offer(decoded.identity, decoded.to_version())?;
        self.freshen(key);
        Ok(())
    }

    fn read_bulk(
        &mut self,
        world: &mut World,
        mut reader: BitReader,
        horizon: u64,
    ) -> Result<(), Malformed> {
        match Down::read(&mut self.clocks[Lane::Bulk as usize], &mut reader)? {
            // The close has brought whatever the client still needed of these.
            Down::Parcel { handle, tick } if tick < self.threads.get(handle).closed_in => {
                return Ok(());
            }
            Down::Annex { handle, tick, .. } if tick <= self.threads.get(handle).closed_in => {
                return Ok(());
            }
            Down::Parcel { handle, tick } => {
                let arrival = Arrival { sequence: None, resolved: u64::MAX, horizon, tick };
                self.read_update(world, handle, &arrival, &mut Cursor::default(), &mut reader)?;
            }
            Down::Annex { handle, tick, kind } => {
                let key = self.replica_of(handle);
                let replica = &mut self.replicas[key];
                let known_kind = replica
                    .identity
                    .map(|identity| identity.kind)
                    .or(replica.annex.as_ref().map(|annex| annex.kind));
                let codec = world
                    .schema
                    .kinds()
                    .get(kind)
                    .filter(|_| known_kind.is_none_or(|known| known == kind));
                let codec = &*codec.ok_or(Malformed("an annex is of the wrong type"))?.codec;
                let start = reader.position();
                let fields = read_subset(codec.descriptor().all, &mut reader)?;
                let base = replica.annex.as_ref().map(|annex| Baseline {
                    row: (&annex.snapshot).into(),
                    fields: annex.fields,
                    tick: annex.tick,
                });
                let from = Baselines { base, tick, ..Baselines::default() };
                let snapshot = Delta::new(codec, &from).read_whole(fields, &mut reader)?;
                if world.tap.is_on {
                    // It may come before the update that names its actor.
                    let actor = replica.identity.map_or(AnyId::NOBODY, |identity| identity.id);
                    let subject =
                        Subject { kind: &world.schema.kinds()[kind], actor, client: None };
                    world.note_state(
                        subject,
                        ((&snapshot).into(), fields),
                        &from,
                        false,
                        reader.position() - start,
                    );
                }
                replica.annex = Some(Box::new(Annex { kind, snapshot, fields, tick }));
                self.freshen(key);
            }
            _ => return Err(OUT_OF_PLACE),
        }
        reader.finish()
    }

    fn read_main(
        &mut self,
        world: &mut World,
        channel: &mut Channel,
        bytes: Vec<u8>,
    ) -> Result<(), Disconnect> {
        let mut reader = BitReader::new(&bytes);
        let message = Down::read(&mut self.clocks[Lane::Main as usize], &mut reader)?;
        let position = reader.position();
        let order = match (message, world.client) {
            (
                Down::Welcome { client, tick_rate, send_interval, epoch, level, max_message_bytes },
                None,
            ) => {
                world.max_client_message_bytes = max_message_bytes;
                self.send_interval = send_interval.into();
                if epoch > 0 {
                    self.change_level(world, epoch, level);
                }
                (world.client, world.tick_rate) = (Some(client), tick_rate);
                return Ok(reader.finish()?);
            }
            (Down::Resumable { token, grace }, Some(_)) => {
                self.resumable = Some((token, grace));
                return Ok(reader.finish()?);
            }
            (Down::Describe, None) if !std::mem::replace(&mut self.has_described, true) => {
                channel.send_reliable(
                    Lane::Main,
                    &Up::Description(world.schema.description()).header().to_bytes(),
                );
                return Ok(reader.finish()?);
            }
            (Down::Close { handle, tick, ending, ticks_to_live, has_state }, Some(_)) => {
                let key = self.replica_of(handle);
                if has_state {
                    let arrival = Arrival { sequence: None, resolved: 0, horizon: 0, tick };
                    let mut history = History::default();
                    let decoded = read_aside(
                        &mut history,
                        world,
                        &arrival,
                        &mut Cursor::default(),
                        &mut reader,
                    )?;
                    observe(&mut self.observed, world, &decoded);
                    self.replicas[key].offer(decoded.identity, decoded.to_version())?;
                    self.freshen(key);
                }
                reader.finish()?;
                self.replicas[key].ending = Some(ending);
                self.replicas[key].handle = None;
                let thread = self.threads.get(handle);
                (thread.previous, thread.replica, thread.closed_in) =
                    (Some(Box::new(std::mem::take(&mut thread.history))), None, tick);
                Order::Close { key, ticks_to_live }
            }
            (Down::Call { handle, need, rpc, ticket }, Some(_)) => Order::Call {
                key: self.replica_of(handle),
                need,
                rpc,
                ticket,
                body: Body { bytes, position },
            },
            (Down::Correct { handle, need }, Some(_)) => Order::Correct {
                key: self.replica_of(handle),
                need,
                body: Body { bytes, position },
            },
            (Down::Answer { ticket, is_refused }, Some(_)) => {
                Order::Answer { ticket, body: (!is_refused).then_some(Body { bytes, position }) }
            }
            (Down::Level { epoch, name }, Some(_)) => Order::Level { epoch, name },
            (Down::LevelActorDestroyed(actor), Some(_)) => Order::LevelActorDestroyed(actor),
            (Down::Refused { first, later }, Some(_)) => Order::Refused { first, later },
            _ => return Err(OUT_OF_PLACE.into()),
        };
        self.push_order(order)
    }
}

/// Off the hot path, so that the decoder is inlined only there.
#[inline(never)]
fn read_aside<'a>(
    history: &'a mut History,
    world: &World,
    arrival: &Arrival,
    cursor: &mut Cursor,
    reader: &mut BitReader,
) -> Result<Decoded<'a>, Malformed> {
    history.read(world, arrival, cursor, reader)
}

#[inline]
fn observe(observed: &mut Vec<Observation>, world: &World, decoded: &Decoded) {
    let Identity { kind, id } = decoded.identity;
    if world.schema.kinds()[kind].smoothed != 0 {
        observed.push(Observation { id, kind, version: decoded.to_version() });
    }
}

/// Writes an update into its actor while both are in the cache, and says whether it could: no game
/// code may be due to run for it. State comes first in an update, so nothing can tell.
#[inline]
fn write_directly(
    world: &mut World,
    applied: &mut Applied,
    decoded: &Decoded,
    rewritten: &mut Vec<AnyId>,
) -> Result<bool, Malformed> {
    let (kind, entry) = world.kind_and_entry(applied.slot);
    if decoded.tick < applied.tick || entry.id != decoded.identity.id || entry.is_gone() {
        return Ok(false);
    }
    let fields = decoded.frame.view.carried();
    let changed = kind.codec.diff(decoded.snapshot, &applied.snapshot, fields);
    if changed & kind.notified != 0 {
        return Ok(false);
    }
    kind.codec.copy(decoded.snapshot, &mut applied.snapshot, changed);
    kind.codec.apply(decoded.snapshot, entry.at_rest_mut(), changed)?;
    if changed & kind.smoothed != 0 {
        rewritten.push(entry.id);
    }
    (applied.tick, applied.timing) = (decoded.tick, decoded.timing);
    world.note_received(applied.slot, decoded.tick);
    Ok(true)
}
