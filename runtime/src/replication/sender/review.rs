//! Applies the rules of relevancy: opens handles and closes them.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::Pacing;
use super::client::{Case, ClientState, Scanner};
use super::clients::Clients;
use super::passes::visit_all;
use super::sources::Sources;
use crate::interest::{ClientIndex, Filing, Grid, Handle, Relation, Rules, Slot, SpatialIndex};
use crate::replication::Host;
use crate::replication::message::Ending;
use crate::schema::{AnyId, ClientId};

/// Decides which client has which object.
#[derive(Default)]
pub(super) struct Reviewer {
    index: SpatialIndex,
    /// One for each thread.
    scanners: Vec<Scanner>,
    /// Handles that first have to see this send's state or calls.
    closing_last: Vec<(ClientIndex, Handle, Ending)>,
}

/// Adds all that is attached to `slots`, each once.
pub(super) fn add_attached(host: &impl Host, slots: &mut Vec<Slot>) {
    let attached = |slot: Slot| host.relations().of(Relation::AttachedTo(host.object(slot).id));
    if slots.iter().all(|slot| attached(*slot).next().is_none()) {
        return;
    }
    let mut listed: foldhash::HashSet<_> = slots.iter().copied().collect();
    let mut next = 0;
    while let Some(&slot) = slots.get(next) {
        slots.extend(attached(slot).filter(|rider| listed.insert(*rider)));
        next += 1;
    }
}

fn judge(host: &impl Host, client: &mut ClientState, slot: Slot) {
    let case = Case { game: host, handles: &client.handles, tick: host.clock().tick };
    client.relevance.judge_unheld(&case, slot);
}

/// Judges what is attached to an object that a client has just gained or lost.
pub(super) fn judge_attached(host: &impl Host, client: &mut ClientState, base: Slot) {
    let case = Case { game: host, handles: &client.handles, tick: host.clock().tick };
    client.relevance.judge_attached(&case, base);
}

/// The clients that may have a right to an object, wherever it is.
fn concerned(
    host: &impl Host,
    slot: Slot,
    viewing: &HashMap<AnyId, Vec<ClientIndex>>,
) -> Vec<ClientIndex> {
    let object = host.object(slot);
    let instigator = object.links.instigator;
    let instigators_owner = instigator.and_then(|id| host.object(host.find(id)?).owner);
    let named = [object.owner, instigators_owner, Some(ClientId::OBSERVER)].into_iter().flatten();
    let named = named.chain(object.overrides.iter().map(|(client, _)| *client));
    let viewers =
        [Some(object.id), instigator].into_iter().filter_map(|id| viewing.get(&id?)).flatten();
    named
        .filter_map(|client| host.members().recipient_index(client))
        .chain(viewers.copied())
        .collect()
}

impl Reviewer {
    pub(super) fn index_mut(&mut self) -> &mut SpatialIndex {
        &mut self.index
    }

    /// Files the objects whose rules have changed, and judges each for the clients that it may concern.
    /// The others are never asked, so what nobody sees costs nothing for each client.
    fn judge_reviewed(
        &mut self,
        host: &impl Host,
        clients: &mut Clients,
        reviewed: &[Slot],
    ) -> Grid {
        let (mut placed, mut viewing) = (Grid::default(), HashMap::<_, Vec<_>>::default());
        for index in host.members().indices().filter(|_| !reviewed.is_empty()) {
            for viewer in &host.members()[index].viewers {
                viewing.entry(*viewer).or_default().push(index);
            }
        }
        let mut by_group = None;
        for &slot in reviewed {
            for watcher in host.watchers().of(slot) {
                let client = &mut clients[watcher.index];
                let case = Case { game: host, handles: &client.handles, tick: host.clock().tick };
                client.relevance.judge_held(&case, watcher.handle);
            }
            let filing = Filing::of(host, slot);
            self.index.file(slot, filing);
            if !host.is_shared(slot) {
                continue;
            }
            let mut indices = concerned(host, slot, &viewing);
            match filing {
                Filing::Nowhere => {}
                Filing::At { location, reach } => placed.insert(slot, location, reach),
                Filing::Everywhere => indices = host.members().indices().collect(),
                Filing::InGroups => {
                    let by_group = by_group.get_or_insert_with(|| host.members().by_group());
                    let groups = host.object(slot).groups.iter();
                    indices.extend(groups.filter_map(|group| by_group.get(group)).flatten());
                }
                // A client that gains the base judges all that is attached to it then.
                Filing::WithBase => {
                    if let Some(base) = host.base_of(slot) {
                        indices
                            .extend(host.watchers().of(base).iter().map(|watcher| watcher.index));
                        let finished = host.watchers().finished(base).iter();
                        indices.extend(
                            finished.filter_map(|client| host.members().recipient_index(*client)),
                        );
                    }
                }
            }
            for index in indices {
                judge(host, &mut clients[index], slot);
            }
        }
        placed
    }

    /// `reviewed` has all that is attached to its objects too.
    pub(super) fn apply_rules(
        &mut self,
        host: &mut impl Host,
        (sources, clients): (&Sources, &mut Clients),
        reviewed: &[Slot],
        (pacing, previous_tick): (&Pacing, u64),
    ) {
        let placed = self.judge_reviewed(host, clients, reviewed);
        let changed = host.members_mut().take_changed();
        let (game, tick, index) = (&*host, host.clock().tick, &self.index);
        let is_every_send = tick - previous_tick >= pacing.scan_interval;
        let is_due = |client: &ClientState| {
            let round = |tick: u64| (tick + u64::from(client.index)) / pacing.scan_interval;
            is_every_send || round(tick) != round(previous_tick)
        };
        let prefetch = |client: &&mut ClientState| {
            if !index.grid().is_empty() && is_due(client) {
                client.relevance.prefetch(game);
                client.handles.prefetch_all();
            }
        };
        let is_by_place = pacing.is_parallel || (is_every_send && !index.grid().is_empty());
        visit_all(
            &mut clients.line_up(is_by_place),
            (pacing.is_parallel, &mut self.scanners),
            prefetch,
            |client, scanner| {
                let case = Case { game, handles: &client.handles, tick };
                if changed.contains(&client.index) {
                    client.facts.reassess_all();
                    client.relevance.scan_all(&case, index);
                } else if is_due(client) {
                    client.relevance.scan(&case, index.grid(), scanner);
                } else {
                    client.relevance.judge_near(&case, &placed, scanner);
                }
            },
        );
        for client in clients.iter_mut() {
            if client.relevance.has_decisions() {
                self.carry_out(host, sources, client);
            }
            client.relevance.end_send();
        }
    }

    fn carry_out(&mut self, host: &mut impl Host, sources: &Sources, client: &mut ClientState) {
        while let closing = client.relevance.take_closing()
            && !closing.is_empty()
        {
            for handle in closing {
                if client.needs.is_called(handle) {
                    self.closing_last.push((client.index, handle, Ending::Gone));
                } else if let Some(slot) = close(host, sources, client, handle, Ending::Gone) {
                    judge_attached(host, client, slot);
                }
            }
        }
        for handle in client.relevance.take_torn_off() {
            // A tear-off is the last chance to send a level actor's values.
            client.distrust_unverified(host, sources, client.handles.slot(handle));
            self.closing_last.push((client.index, handle, Ending::TornOff));
        }
        for (slot, is_granted) in client.relevance.take_opening(host) {
            let handle = client.open(host, sources, slot);
            client.relevance.set_granted(handle, is_granted);
        }
    }

    /// The clients for which [`Self::close_last`] has anything to close.
    pub(super) fn closing_last(&self) -> impl Iterator<Item = ClientIndex> {
        self.closing_last.iter().map(|(index, ..)| *index).collect::<BTreeSet<_>>().into_iter()
    }

    /// Comes after this send's calls.
    pub(super) fn close_last(
        &mut self,
        host: &mut impl Host,
        sources: &Sources,
        clients: &mut Clients,
    ) {
        self.closing_last.sort_by_key(|(index, handle, _)| (*index, *handle));
        for (index, handle, ending) in self.closing_last.drain(..) {
            close(host, sources, &mut clients[index], handle, ending);
        }
    }
}

/// Returns the handle's slot, unless it was closed already.
pub(super) fn close(
    host: &mut impl Host,
    sources: &Sources,
    client: &mut ClientState,
    handle: Handle,
    ending: Ending,
) -> Option<Slot> {
    let slot = client.handles.opened().contains(handle).then(|| client.handles.slot(handle))?;
    client.close(host, sources, handle, ending);
    host.watchers_mut().remove(slot, client.index);
    Some(slot)
}
