//! Decides which actors are in a client's predicted set, and passes the server's word on to them.

use std::time::Duration;

use super::replay::{Before, Corrected};
use crate::insight::RollbackCause;
use crate::interest::Slot;
use crate::prediction::{AuthoritativeState, Member, MemberKey};
use crate::replication::Forwarded;
use crate::schema::{AnyId, Role};
use crate::wire::Malformed;
use crate::world::{Error, Membership, Predicted, World, copies};

/// How long a touched actor stays, after the time in which the server's answer comes.
const TOUCH_LINGER: Duration = Duration::from_secs(1);

#[inline]
pub(super) fn key_of(world: &World, slot: Slot) -> MemberKey {
    (world.actors[slot].kind, world.actors[slot].id)
}

fn may_join(world: &World, slot: Slot) -> bool {
    let entry = &world.actors[slot];
    world.moves.timeline.is_on()
        && entry.is_replicated
        && entry.role != Role::DumbProxy
        && !entry.links.is_lent
}

fn wanted(world: &World, slot: Slot) -> Membership {
    let (entry, kind) = (&world.actors[slot], world.kind(slot));
    let is_mover = world.moves.timeline.is_on() && kind.has_moves && entry.is_owned_copy();
    let is_asked_for =
        kind.predicted == Predicted::Always || world.moves.set.is_asked_for(entry.id);
    if may_join(world, slot) && (is_asked_for || is_mover && kind.predicted == Predicted::OnTouch) {
        Membership::Whole
    } else if is_mover {
        Membership::Moves
    } else {
        Membership::None
    }
}

/// For an actor that may have a reason to join or to leave.
#[inline]
pub(crate) fn propose(world: &mut World, slot: Slot) {
    let (entry, kind) = (&world.actors[slot], world.kind(slot));
    let is_likely = kind.predicted == Predicted::Always
        || kind.has_moves
        || world.moves.set.is_asked_for(entry.id);
    if world.moves.timeline.is_on() && is_likely {
        world.moves.set.propose(entry.id);
    }
}

/// Lets the proposed actors join or leave, and returns those that leaving has changed.
pub(crate) fn revise_set(world: &mut World) -> Result<Vec<Corrected>, Malformed> {
    let mut corrected = Vec::new();
    for id in world.moves.set.take_candidates(world.tick()) {
        let Some(slot) = world.find(id) else { continue };
        match wanted(world, slot) {
            Membership::None => corrected.extend(release(world, slot)?),
            _ => admit(world, slot),
        }
    }
    Ok(corrected)
}

/// Has an actor join if it should. Its fields are from the server's last word on it, so the next rollback
/// brings it up to the present.
pub(super) fn admit(world: &mut World, slot: Slot) {
    let (entry, membership) = (&world.actors[slot], wanted(world, slot));
    let (id, state_tick, was_member) = (entry.id, entry.state_tick, entry.is_member());
    if membership == Membership::None || !was_member && !join(world, slot) {
        return;
    }
    world.actors[slot].membership = membership;
    if !was_member && membership == Membership::Whole && state_tick != 0 {
        world.moves.timeline.note_surprise(state_tick + 1, || RollbackCause::Joined(id));
    }
}

/// Says no if the actor is running.
fn join(world: &mut World, slot: Slot) -> bool {
    let (entry, codec) = (&world.actors[slot], world.codec(slot));
    let Some(actor) = &world.actors.try_fields(slot) else { return false };
    let (present, is_unsent) =
        (world.moves.timeline.present(), world.moves.spawns.contains(entry.id));
    // Like the server's, an actor that a move spawns is there for the rest of that tick.
    let born = if is_unsent { present + 1 } else { 0 };
    let mut member = Member::new(slot, codec, (actor, entry.links.base), present, born);
    if !is_unsent {
        let descriptor = codec.descriptor();
        member.assume(AuthoritativeState {
            actor: entry.id,
            tick: entry.state_tick,
            row: codec.row_of(actor, descriptor.predicted),
            fields: descriptor.predicted,
            base: entry.links.base,
            last_move: 0,
            changed: 0,
            is_rebased: false,
        });
    }
    world.moves.set.insert(key_of(world, slot), member);
    world.revise_view(slot);
    true
}

/// For an actor that predicted code has reached.
pub(in crate::world) fn touch(world: &mut World, slot: Slot) {
    let kind = world.kind(slot);
    if kind.predicted == Predicted::IfNamed || !may_join(world, slot) {
        return;
    }
    if kind.predicted == Predicted::OnTouch {
        let ticks = world
            .moves
            .timeline
            .patience(kind, world.time.clock())
            .saturating_add(world.ticks_in(TOUCH_LINGER));
        world.moves.set.touch(world.actors[slot].id, world.tick().saturating_add(ticks));
    }
    // No rollback is asked for: an actor at rest needs none, and one that moves is soon corrected.
    if !world.actors[slot].is_member() && join(world, slot) {
        world.actors[slot].membership = Membership::Whole;
        if world.moves.is_replaying {
            world.moves.latecomers.push(slot);
        }
    }
}

/// Takes an actor out of the set as it is, and returns it if it was in.
fn remove(world: &mut World, slot: Slot) -> Option<Member> {
    let member = world.moves.set.remove(key_of(world, slot))?;
    world.actors[slot].membership = Membership::None;
    world.moves.log.forget(world.actors[slot].id);
    world.revise_view(slot);
    Some(member)
}

/// Takes an actor out of the set, and gives it the server's last values.
pub(crate) fn release(world: &mut World, slot: Slot) -> Result<Option<Corrected>, Malformed> {
    let member = remove(world, slot);
    let Some(state) = member.as_ref().and_then(Member::state) else { return Ok(None) };
    let before = Before::of(world, slot);
    let (codec, mut actor) = copies::codec_and_copy(world, slot);
    codec.apply(&state.row, &mut actor, state.fields)?;
    world.link_base(slot, state.base);
    world.mark(slot);
    before.changes(world, slot, state.fields)
}

/// For an actor that this client is about to gain or to lose. Unless it stays in the set either way, it
/// leaves as it is, and the caller writes the server's values.
pub(crate) fn hand_over(world: &mut World, slot: Slot) {
    let (id, kind) = (world.actors[slot].id, world.kind(slot));
    let stays = !kind.is_lendable
        && (kind.predicted == Predicted::Always || world.moves.set.is_asked_for(id));
    world.moves.saved.forget(id);
    world.moves.log.forget(id);
    world.actors[slot].remainder = None;
    match world.moves.set.get_mut(key_of(world, slot)) {
        Some(member) if stays => member.forget_inputs(),
        _ => _ = remove(world, slot),
    }
}

/// For an actor that has gone.
pub(in crate::world) fn forget(world: &mut World, slot: Slot) {
    let id = world.actors[slot].id;
    world.moves.saved.forget(id);
    world.moves.inputs.forget(id);
    if world.moves.timeline.is_on() {
        world.actors[slot].membership = Membership::None;
        world.moves.log.forget(id);
        world.moves.set.forget(key_of(world, slot));
    }
}

/// What `Client::set_predicted` does.
pub(crate) fn set_named(world: &mut World, id: AnyId, is_named: bool) -> Result<(), Error> {
    let slot = world.slot(id)?;
    if is_named && world.codec(slot).descriptor().predicted == 0 {
        return Err(Error::NothingToPredict(world.kind(slot).name));
    }
    name(world, id, is_named);
    Ok(())
}

/// Has an actor that is here predicted for as long as it is, or no longer.
pub(crate) fn name(world: &mut World, id: AnyId, is_named: bool) {
    if is_named && !world.moves.timeline.is_on() && world.client.control().steers() {
        start_timeline(world);
    }
    if world.moves.timeline.is_on() {
        world.moves.set.set_named(id, is_named);
        world.moves.set.propose(id);
    }
}

/// For a client that has been predicting only its own moves.
fn start_timeline(world: &mut World) {
    world.moves.timeline.turn_on();
    for logged in world.moves.saved.take_unconfirmed(world.moves.timeline.present()) {
        world.moves.log.push(logged);
    }
    for slot in world.live_slots().collect::<Vec<_>>() {
        world.actors[slot].remainder = None;
        admit(world, slot);
    }
}

/// Takes the server's state of a member, or of an actor that may be about to become one.
pub(crate) fn hear(world: &mut World, slot: Slot, state: AuthoritativeState) {
    admit(world, slot);
    if let Some(member) = world.moves.set.get_mut(key_of(world, slot)) {
        member.hear(state);
    }
}

/// For an actor whose newest state has come and may not be shown yet.
pub(crate) fn note_withheld(world: &mut World, slot: Slot) {
    if let Some(member) = world.moves.set.get_mut(key_of(world, slot)) {
        member.excuse_silence();
    }
}

/// Takes another client's arguments for one of an actor's moves.
pub(crate) fn hear_input(
    world: &mut World,
    actor: AnyId,
    number: usize,
    forwarded: Forwarded,
) -> Result<(), Malformed> {
    let Some(slot) = world.find(actor).filter(|slot| world.actors[*slot].client.is_none()) else {
        return Ok(());
    };
    let kind = world.shared_kind(slot);
    let rpc = kind.rpc_index(number);
    if kind.rpcs.get(rpc).is_none_or(|rpc| !rpc.is_predicted) {
        return Err(Malformed("a forwarded move names no predicted RPC"));
    }
    let member = world.moves.set.get_mut(key_of(world, slot));
    if let Some(tick) = member.and_then(|member| member.hear_input(rpc, forwarded)) {
        world
            .moves
            .timeline
            .note_surprise(tick, || RollbackCause::Input { actor, rpc: kind.rpc_name(rpc) });
    }
    Ok(())
}

/// Whether the physics step that is running moves an actor.
#[inline]
pub(in crate::world) fn is_simulated_here(world: &World, slot: Slot) -> bool {
    let entry = &world.actors[slot];
    if world.is_server() {
        world.holder(slot).is_none()
    } else if entry.is_member() {
        !world.moves.is_replaying
            || world
                .moves
                .set
                .get(key_of(world, slot))
                .is_some_and(|member| member.exists_in(world.tick()))
    } else {
        let is_held = world.holder(slot).is_some() && world.client.control().steers();
        !world.moves.is_replaying && (!entry.is_replicated || is_held)
    }
}
