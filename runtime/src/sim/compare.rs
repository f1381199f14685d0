//! Compares one client's actors with the server's: the game's own structs, not what replication
//! has captured or decoded, so that a missed mark, capture or apply shows.

use std::cell::Cell;

use super::oracle::{Oracle, Presence};
use crate::client::Client;
use crate::interest::Slot;
use crate::schema::{ClientId, Dialect, FieldMask, Net, Origin, Role, bit, fields_of};
use crate::state::{Delta, Row, RowCodec};
use crate::wire::{BitReader, BitWriter, Malformed, Version};
use crate::world::{World, rpc};

struct Comparison<'a> {
    server: &'a World,
    oracle: &'a Oracle<'a>,
    client: &'a Client,
    id: ClientId,
    groups: &'a [u64],
    dialect: &'a Dialect,
}

fn name(world: &World, slot: Slot) -> String {
    format!("{}{}", world.kind(slot).name, world.entry(slot).id)
}

/// The places that `fields` have in another build's type, which has the same ones in the same order.
fn translate((from, to): (&RowCodec, &RowCodec), fields: FieldMask) -> FieldMask {
    let pairs = fields_of(from.descriptor().all).zip(fields_of(to.descriptor().all));
    pairs.filter(|(old, _)| fields & bit(*old) != 0).fold(0, |all, (_, new)| all | bit(new))
}

/// The row that another build has for the `fields` of this one.
fn translate_row(
    codecs @ (from, to): (&RowCodec, &RowCodec),
    row: Row,
    fields: FieldMask,
) -> Result<Row, Malformed> {
    let is_newest = |codec: &RowCodec| codec.descriptor().version == Version::NEWEST;
    if std::ptr::eq(from, to) && is_newest(from) || !from.descriptor().components.is_empty() {
        return Ok(row);
    }
    let (known, mut writer) = (fields & from.descriptor().all, BitWriter::default());
    Delta::from_default(from).write_whole(
        from.as_known((&row).into(), known).row(),
        known,
        &mut writer,
    );
    let bytes = writer.to_bytes();
    Delta::from_default(to).read_whole(translate(codecs, known), &mut BitReader::new(&bytes))
}

/// Describes the first way in which an admitted client's actors are wrong.
pub(super) fn compare(
    server: &World,
    oracle: &Oracle,
    id: ClientId,
    client: &Client,
) -> Result<(), String> {
    let Ok(index) = server.index_of(id) else { return Ok(()) };
    let member = &server.server().members()[index];
    let comparison =
        Comparison { server, oracle, client, id, groups: &member.groups, dialect: &member.dialect };
    let presences = oracle.presences(member);
    server.live_slots().try_for_each(|slot| comparison.actor(slot, presences[&slot]))?;

    let world = &client.world;
    for slot in world.live_slots().filter(|slot| world.entry(*slot).is_replicated) {
        let actor = world.entry(slot).id;
        if server.find(actor).is_some() {
            continue;
        }
        // A client may have a level actor that the server has yet to place, or has unloaded.
        if actor.origin() != Origin::Level || server.level().has_lost(actor) {
            return Err(format!("{} should be gone", name(world, slot)));
        }
        comparison.out_of_range(slot)?;
    }
    Ok(())
}

impl Comparison<'_> {
    fn actor(&self, original: Slot, presence: Presence) -> Result<(), String> {
        let (entry, world) = (self.server.entry(original), &self.client.world);
        let (is_placed, name) =
            (entry.id.origin() == Origin::Level, || name(self.server, original));
        // The server also counts a level actor as finished while it takes the client to have unloaded it.
        let is_finished = self.server.server().watchers().finished(original).contains(&self.id)
            && (!is_placed || entry.settings.temporary || entry.settings.optional);
        let is_required = presence == Presence::Required && !is_finished;
        let Some(copy) = world.find(entry.id) else {
            // Placing a level actor is up to the game.
            return if is_required && !is_placed {
                Err(format!("{} is missing", name()))
            } else {
                Ok(())
            };
        };
        // Each machine numbers the types of entities for itself.
        let (ours, theirs) = (self.server.kind(original), world.kind(copy));
        if !self.dialect.has_type(entry.kind) {
            return match world.entry(copy).is_replicated && !is_placed {
                true => Err(format!("{} is of a type that the client lacks", name())),
                false => Ok(()),
            };
        }
        let number = || self.dialect.number_of(entry.kind);
        if ours.components() != theirs.components()
            || !ours.is_entity() && world.entry(copy).kind != number()
        {
            return Err(format!("{} is a `{}` here", name(), world.kind(copy).name));
        }
        let is_replicated = world.entry(copy).is_replicated;
        match presence {
            _ if is_required && is_replicated => self.relevant(original, copy),
            _ if is_required => Err(format!("{} is no longer the server's", name())),
            Presence::Forbidden if is_replicated && is_placed => self.out_of_range(copy),
            Presence::Forbidden if is_replicated => {
                Err(format!("{} is not relevant and was not withdrawn", name()))
            }
            _ => Ok(()),
        }
    }

    fn relevant(&self, original: Slot, copy: Slot) -> Result<(), String> {
        let (ours, theirs) = (self.server.entry(original), self.client.world.entry(copy));
        let (codec, name) = (self.server.codec(original), || name(self.server, original));
        let owner = self.oracle.owner(original) == Some(self.id);
        let remote_role = match ours.settings.remote_role {
            Role::AutonomousProxy if !owner => Role::SimulatedProxy,
            role => role,
        };
        if (theirs.role, theirs.client.is_some()) != (remote_role, owner) {
            return Err(format!("{} has the wrong role or owner", name()));
        }
        if theirs.links != ours.links {
            return Err(format!("{} has the wrong base or instigator", name()));
        }
        if ours.settings.dormant {
            return Ok(());
        }

        let net = Net {
            owner,
            subscribed: ours.subscribers.contains(&self.id),
            initial: false,
            dirty: false,
            replay: false,
            role: Role::Authority,
            remote_role,
            groups: self.groups,
            asked: Cell::new(crate::schema::AskedGroups::None),
        };
        let visible = codec.visible(&self.server.fields(original), &net);
        let mut truth = codec.default_row().clone();
        let unsendable = codec.capture(&self.server.fields(original), &mut truth, visible);
        let checked = unsendable.iter().fold(visible, |fields, (field, _)| fields & !bit(*field));

        let (older, codec) = (
            &rpc::kind_for(self.server, original, Some(self.id)).codec,
            self.client.world.codec(copy),
        );
        let truth = translate_row((older, codec), truth, checked).map_err(|it| it.to_string())?;
        let [visible, checked] = [visible, checked].map(|fields| translate((older, codec), fields));
        let (descriptor, mut wrong) = (codec.descriptor(), self.differing(copy, &truth) & checked);

        // A field that the client has written keeps that value, so what it was sent is checked.
        // What the owner writes reaches the server or is corrected, unless it cannot be sent.
        let shared = if owner { descriptor.from_owner } else { 0 };
        let local = self.written(copy) & !shared;
        let received = self.client.mirror.last_received(&self.client.world, ours.id);
        wrong &= !local | received.map_or(0, |received| codec.diff(&received, &truth, local));
        for (field, _) in
            codec.capture(&self.client.world.fields(copy), &mut truth.clone(), wrong & shared)
        {
            wrong &= !bit(field);
        }
        self.first_of(copy, wrong)?;
        self.hidden(copy, descriptor.reset & !visible)
    }

    fn out_of_range(&self, copy: Slot) -> Result<(), String> {
        let world = &self.client.world;
        if world.entry(copy).client.is_some() {
            return Err(format!("{} is not relevant and is still owned", name(world, copy)));
        }
        self.hidden(copy, world.codec(copy).descriptor().reset)
    }

    /// Checks `reset` fields that the client may not see. A level actor's may be as it was placed.
    fn hidden(&self, copy: Slot, fields: FieldMask) -> Result<(), String> {
        let world = &self.client.world;
        let default = world.codec(copy).default_row();
        let placed = world.client().local_writes().and_then(|writes| writes.as_placed(copy));
        let wrong = self.differing(copy, default)
            & placed.map_or(FieldMask::MAX, |placed| self.differing(copy, placed));
        self.first_of(copy, wrong & fields & !self.written(copy))
    }

    fn written(&self, copy: Slot) -> FieldMask {
        self.client.world.client().local_writes().map_or(0, |writes| writes.written(copy))
    }

    /// The fields in which a copy is not what receiving `snapshot` would make it.
    fn differing(&self, copy: Slot, snapshot: &Row) -> FieldMask {
        let world = &self.client.world;
        let (codec, actor) = (world.codec(copy), &world.fields(copy));
        let differing = codec.changed(actor, snapshot);
        if differing == 0 {
            return 0;
        }
        // A restored direction or rotation need not quantise to the same integers again.
        let mut restored = codec.default_actor();
        match codec.apply(snapshot, &mut *restored, differing) {
            Ok(()) => differing & codec.changed(actor, &codec.row_of(&*restored, differing)),
            Err(_) => differing,
        }
    }

    fn first_of(&self, copy: Slot, wrong: FieldMask) -> Result<(), String> {
        let world = &self.client.world;
        match fields_of(wrong).next() {
            Some(field) => Err(format!(
                "{}.{} differs",
                name(world, copy),
                world.codec(copy).descriptor().names[field]
            )),
            None => Ok(()),
        }
    }
}
