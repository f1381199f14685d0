//! Sends calls, answers, corrections and level changes, in the order in which they arose.

use std::collections::{BTreeMap, BTreeSet};

use super::assess::visible_fields;
use super::capture::Capturer;
use super::client::ClientState;
use super::clients::Clients;
use super::levels::end_stays;
use super::review::judge_attached;
use super::sources::Sources;
use crate::channel::Lane;
use crate::interest::{ClientIndex, Handle, Rules, Slot, VerdictCache, Watcher};
use crate::replication::{Call, CallForm, Down, Host, Notice, Outgoing};
use crate::schema::{AnyId, ClientId, FieldMask, Origin, write_subset};
use crate::state::Delta;
use crate::wire::BitWriter;

fn reliable_calls(outgoing: &[Outgoing]) -> impl Iterator<Item = &Call> {
    outgoing.iter().filter_map(|message| match message {
        Outgoing::Call(call) if call.is_reliable => Some(call),
        _ => None,
    })
}

/// Those that are still there.
fn recipients(host: &impl Host, call: &Call) -> impl Iterator<Item = ClientIndex> {
    call.recipients.iter().filter_map(|client| host.members().recipient_index(*client))
}

fn handle_for(host: &impl Host, call: &Call, index: ClientIndex) -> Handle {
    host.watchers().handle_of(call.slot, index).expect("a reliable call opens its handles")
}

/// Reports a call from `begin_play` to a client from which the game then kept the object, unless its
/// type is among those `reported`.
pub(super) fn report_early(
    host: &mut impl Host,
    outgoing: &[Outgoing],
    reported: &mut BTreeSet<usize>,
) {
    for message in outgoing {
        let Outgoing::Call(Call { is_early: true, slot, rpc, recipients, .. }) = message else {
            continue;
        };
        let is_shut_out = |client: &&ClientId| {
            host.members().index_of(**client).is_some_and(|index| {
                !host.may_see_last_state(*slot, index, &mut VerdictCache::default())
            })
        };
        if let Some(&client) = recipients.iter().find(is_shut_out)
            && reported.insert(host.object(*slot).kind)
        {
            host.report(Notice::CalledBeforeSetUp { slot: *slot, rpc: *rpc, client });
        }
    }
}

/// A reliable call brings its object to each recipient, whatever has happened since the call.
pub(super) fn open_handles(
    host: &mut impl Host,
    sources: &Sources,
    clients: &mut Clients,
    outgoing: &[Outgoing],
) {
    for call in reliable_calls(outgoing) {
        for client in &call.recipients {
            let Some(index) = host.members().recipient_index(*client) else { continue };
            let (client, is_new) =
                (&mut clients[index], !host.watchers().contains(call.slot, index));
            let handle = client.open(host, sources, call.slot);
            if is_new {
                judge_attached(host, client, call.slot);
            }
            client.needs.note_called(handle);
            client.distrust_unverified(host, sources, call.slot);
        }
    }
}

/// Tells each watcher of these sets which of their objects it holds. That comes before the closes of
/// this send, so that those wait for the others' changes too.
pub(super) fn announce_together(
    host: &impl Host,
    clients: &mut Clients,
    sets: &[Vec<Slot>],
    successors: &[Watcher],
) {
    let replaced: BTreeSet<_> = successors.iter().map(|it| (it.index, it.handle)).collect();
    let mut by_client = BTreeMap::<ClientIndex, Vec<Vec<Handle>>>::new();
    for set in sets {
        let mut held = BTreeMap::<ClientIndex, Vec<Handle>>::new();
        for &slot in set {
            // A client has a level actor before it is sent any of it.
            let is_placed = host.object(slot).id.origin() == Origin::Level;
            for &Watcher { index, handle } in host.watchers().of(slot) {
                let handles = held.entry(index).or_default();
                let is_sent = !clients[index].pending.unsent().contains(handle);
                if is_placed || is_sent || replaced.contains(&(index, handle)) {
                    handles.push(handle);
                }
            }
        }
        for (index, handles) in held {
            by_client.entry(index).or_default().push(handles);
        }
    }
    for (index, sets) in by_client {
        clients[index].send_together(host.clock().tick, sets);
    }
}

/// Captures what the calls need, and sends the corrections.
pub(super) fn prepare(capturer: &mut Capturer<impl Host>, outgoing: &[Outgoing]) {
    let host = capturer.host;
    // All capturing comes first, because it can find corrections, which calls must not pass.
    for call in reliable_calls(outgoing) {
        for index in recipients(host, call) {
            capturer.capture_for(index, handle_for(host, call, index));
        }
    }
    let disputed = capturer
        .clients
        .iter()
        .flat_map(|client| client.corrections.due().map(|handle| (client.index, handle)));
    let disputed: Vec<_> = disputed.collect();
    for (index, handle) in &disputed {
        capturer.capture_for(*index, *handle);
    }
    for (index, handle) in &disputed {
        capturer.trim_corrections(*index, *handle);
    }
    let clients = &mut *capturer.clients;
    for (index, _) in disputed {
        while let Some((handle, fields)) = clients[index].corrections.take_next() {
            correct(host, capturer.sources, &mut clients[index], handle, fields);
        }
    }
}

/// Comes after [`prepare`].
pub(super) fn send(
    host: &mut impl Host,
    (sources, clients): (&Sources, &mut Clients),
    outgoing: Vec<Outgoing>,
) {
    for message in outgoing {
        match message {
            Outgoing::Call(call) => send_call(host, clients, &call),
            Outgoing::Predicted { by, serial, spawns, has_run } => {
                if let Some(index) = host.members().index_of(by) {
                    settle_spawns(host, &mut clients[index], serial, spawns, has_run);
                }
            }
            Outgoing::LevelActorUnloaded(_, slot) => end_stays(host, (sources, clients), slot),
            Outgoing::Write { .. } => {}
            Outgoing::Answer { to, request, result } => {
                if let Some(index) = to.and_then(|client| host.members().index_of(client)) {
                    let answer = Down::Answer { request, is_refused: result.is_none() };
                    clients[index].outbox.send(Lane::Main, &answer, result.as_ref());
                }
            }
            Outgoing::Level { epoch, name } => {
                let message = Down::Level { epoch, name };
                // One that joined since has had the level in its welcome.
                for client in clients.iter_mut().filter(|client| client.placements.epoch() < epoch)
                {
                    client.outbox.send(Lane::Main, &message, None);
                }
            }
            Outgoing::TimeScale(scale) => {
                for client in clients.iter_mut() {
                    client.outbox.send(Lane::Main, &Down::TimeScale(scale), None);
                }
            }
            Outgoing::LevelActorDestroyed(actor) => {
                for client in clients.iter_mut() {
                    client.outbox.send(Lane::Main, &Down::LevelActorDestroyed(actor), None);
                }
            }
        }
    }
}

fn send_call(host: &impl Host, clients: &mut Clients, call: &Call) {
    if host.diagnostics().is_on {
        for client in &call.recipients {
            host.note_call_sent(call, *client);
        }
    }
    if call.is_reliable {
        for index in recipients(host, call) {
            let (client, handle) = (&mut clients[index], handle_for(host, call, index));
            let need = client.require_current(handle, host.clock().tick);
            let CallForm { number, arguments, .. } = call.form(client.dialect.revision());
            let message = Down::Call { handle, need, rpc: *number, request: call.request };
            client.outbox.send(Lane::Main, &message, Some(arguments));
        }
    } else {
        for CallForm { revision, number, arguments } in &call.forms {
            let mut message =
                Down::UnreliableCall { actor: call.actor, rpc: *number }.header(&mut 0);
            message.append(arguments);
            let bytes = message.to_bytes();
            for index in recipients(host, call) {
                if clients[index].dialect.revision() == *revision {
                    clients[index].outbox.channel_mut().send_unreliable(&bytes);
                }
            }
        }
    }
}

/// Sends the actors that a move was predicted to spawn, and one message about all the others.
fn settle_spawns(
    host: &impl Host,
    client: &mut ClientState,
    serial: u64,
    spawns: u8,
    has_run: bool,
) {
    let Some(first) = AnyId::predicted(client.id, serial, 0) else { return };
    let mut refused = u64::MAX >> (u64::BITS - u32::from(spawns));
    for place in (0..spawns.into()).filter(|_| has_run) {
        let slot = host.find(first.later_spawn(place));
        if let Some(handle) = slot.and_then(|slot| host.watchers().handle_of(slot, client.index)) {
            client.require_current(handle, host.clock().tick);
            refused &= !(1 << place);
        }
    }
    if refused != 0 {
        let place = refused.trailing_zeros();
        let message =
            Down::Refused { first: first.later_spawn(place), later: refused >> place >> 1 };
        client.outbox.send(Lane::Main, &message, None);
    }
}

/// Tells the owner the server's values of `from = owner` fields.
fn correct(
    host: &impl Host,
    sources: &Sources,
    client: &mut ClientState,
    handle: Handle,
    fields: FieldMask,
) {
    let fields = fields & visible_fields(host, client, handle, true, |_, _, _| ());
    if fields == 0 || !client.visibilities.get(handle).is_owned {
        return;
    }
    client.corrections.note_sent(handle, fields);
    let codec = client.type_of(host, client.handles.slot(handle)).codec;
    let mut body = BitWriter::default();
    body.write_sized(host.clock().tick, u64::BITS);
    write_subset(fields, codec.descriptor().from_owner, &mut body);
    let known = codec.as_known(client.snapshot(sources, handle).row, fields);
    Delta::from_default(codec).write_whole(known.row(), fields, &mut body);
    let need = client.require_current(handle, host.clock().tick);
    client.outbox.send(Lane::Main, &Down::Correct { handle, need }, Some(&body));
}
