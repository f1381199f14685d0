//! Encodes one client's updates, through the cache wherever another client could have the same.

use super::cache::{Cache, Code, RunId, RunKey};
use super::client::{ClientState, Ticks, VisibilityId};
use super::keys::{Key, KeyId, SharedVisibility};
use super::requests::Requests;
use super::sources::Sources;
use crate::interest::{Handle, Slot};
use crate::replication::list::{handles_in, locate, ones};
use crate::replication::update::{
    Acked, State, coasting_update, steady_fields, write_steady_update, write_update,
};
use crate::replication::{Clock, Host, PartType, Timing, Visibility};
use crate::state::{CoastingDelta, SteadyDelta};
use crate::wire::BitWriter;

/// How many visibilities are remembered, by their ids.
const RECENT: usize = 8;
/// The most updates that one client requests ahead. If it has more, its budget will hardly pay for all.
const MAX_REQUESTS: usize = 4096;

/// A block's handles, sorted by how widely their updates can be shared.
#[derive(Clone, Copy)]
struct Ways {
    /// Those that have the key of the block's cohort, and that key.
    alike: u64,
    key: KeyId,
    /// Those of them whose slots follow their handles. Other clients are likely to have the same run.
    run: u64,
    /// Those that depend on more than a key, and so on the client.
    private: u64,
}

/// What a block's updates come to.
pub(super) struct Encoded {
    /// Of the short ones.
    pub(super) bits: usize,
    pub(super) are_short: bool,
    /// The run that has them all, if one has.
    pub(super) run: Option<RunId>,
}

pub(super) struct Encoder<'a, H> {
    host: &'a H,
    sources: &'a Sources,
    client: &'a ClientState,
    cache: &'a mut Cache,
    clock: Clock,
    /// The answers to [`Self::request`] that have yet to be used.
    answers: &'a [Code],
    recent: [Option<(VisibilityId, SharedVisibility)>; RECENT],
    /// The last cohort and its key. Neighbouring blocks mostly have the same.
    last_cohort: Option<((Ticks, VisibilityId), KeyId)>,
}

impl<'a, H: Host> Encoder<'a, H> {
    pub(super) fn new(
        host: &'a H,
        sources: &'a Sources,
        client: &'a ClientState,
        cache: &'a mut Cache,
    ) -> Self {
        let (clock, recent) = (host.clock(), [None; RECENT]);
        Self { host, sources, client, cache, clock, answers: &[], recent, last_cohort: None }
    }

    pub(super) fn host(&self) -> &'a H {
        self.host
    }

    /// For encoding the very blocks that were given to [`Self::request`].
    pub(super) fn with_answers(self, answers: &'a [Code]) -> Self {
        Self { answers, ..self }
    }

    #[inline]
    pub(super) fn len_bits(&self, code: Code) -> usize {
        self.cache.len_bits(code)
    }

    #[inline(always)]
    fn key_id(&mut self, ticks: Ticks, own: VisibilityId, timing: Timing) -> KeyId {
        let (keys, recent) = (self.cache.keys_mut(), &mut self.recent[own.index() % RECENT]);
        let visibility = match *recent {
            Some((id, shared)) if id == own => shared,
            _ => {
                let ClientState { visibilities, dialect, .. } = self.client;
                recent.insert((own, keys.share(visibilities.by_id(own), dialect.revision()))).1
            }
        };
        keys.id_of(Key { ticks, visibility, timing })
    }

    #[inline(always)]
    fn key_of(&mut self, handle: Handle) -> KeyId {
        let (client, clock) = (self.client, self.clock);
        let ticks = client.acks.ticks(handle).at(clock.tick, clock.prediction_window());
        self.key_id(ticks, client.visibilities.id(handle), client.motion.timing(handle, clock))
    }

    #[inline(always)]
    fn private_in(&self, block: usize) -> u64 {
        let client = self.client;
        client.private.handles().block(block)
            | client.visibilities.with_past().block(block)
            | client.acks.expired(block)
    }

    #[inline(always)]
    fn ways(&mut self, block: usize, mask: u64) -> Ways {
        let (client, private) = (self.client, mask & self.private_in(block));
        let ((cohort, ticks), (common, visibility)) =
            (client.acks.cohort(block), client.visibilities.common(block));
        let alike = mask & cohort & common & client.motion.plainly_moving(block) & !private;
        if alike == 0 {
            return Ways { alike, key: KeyId::default(), run: 0, private };
        }
        let key = match self.last_cohort {
            Some((last, key)) if last == (ticks, visibility) => key,
            _ => {
                let usable = ticks.at(self.clock.tick, self.clock.prediction_window());
                let key = self.key_id(usable, visibility, Timing::MOVING);
                self.last_cohort.insert(((ticks, visibility), key)).1
            }
        };
        let in_order = alike & client.handles.in_order(block).0;
        // Any one handle is in order by itself.
        let run = if in_order == alike || !in_order.is_power_of_two() { in_order } else { 0 };
        Ways { alike, key, run, private }
    }

    /// Asks for the scattered updates of `blocks`, or of as many as are worth it.
    #[inline]
    pub(super) fn request(
        &mut self,
        blocks: impl Iterator<Item = (usize, u64)>,
        requests: &mut Requests,
    ) {
        let (client, limit) = (self.client, requests.len() + MAX_REQUESTS);
        for (block, mask) in blocks {
            if requests.len() >= limit {
                return;
            }
            let mask = client.handles.scattered(block, mask);
            if mask == 0 {
                continue;
            }
            let ways = self.ways(block, mask);
            for handle in handles_in(block, mask & !ways.private) {
                let is_alike = ways.alike & locate(handle).1 != 0;
                let key = if is_alike { ways.key } else { self.key_of(handle) };
                requests.push(key, client.handles.slot(handle));
            }
        }
    }

    /// Appends the updates of a block's handles to `codes`.
    #[inline(always)]
    pub(super) fn encode_block(
        &mut self,
        block: usize,
        mask: u64,
        codes: &mut Vec<Code>,
    ) -> Encoded {
        let (client, start) = (self.client, codes.len());
        let requested =
            if self.answers.is_empty() { 0 } else { client.handles.scattered(block, mask) };
        if requested == mask && mask & self.private_in(block) == 0 {
            let answers = self.answers.split_off(..mask.count_ones() as usize);
            codes.extend_from_slice(answers.expect(ANSWERED));
            let (bits, are_short) = Code::sum(&codes[start..]);
            return Encoded { bits, are_short, run: None };
        }
        let Ways { alike, key, run, private } = self.ways(block, mask & !requested);
        let private = private | requested & self.private_in(block);
        let (mut bits, mut are_short) = (0, true);
        if run != 0 {
            // A run's objects are neighbours in the history, so prefetching them costs more than it saves.
            let (game, first) = ((self.host, self.sources), client.handles.in_order(block).1);
            let encode = |cache: &mut Cache, slot| encode_cached(game, cache, key, slot);
            let id = self.cache.run_id(RunKey { key, first, mask: run }, encode);
            let found = self.cache.run(id);
            codes.extend_from_slice(found.codes);
            (bits, are_short) = (found.bits, found.are_short);
            if run == mask {
                return Encoded { bits, are_short, run: Some(id) };
            }
        }
        for bit in ones(mask & !run) {
            let handle = block as Handle * 64 + bit;
            let code = if (requested & !private) >> bit & 1 == 1 {
                *self.answers.split_off_first().expect(ANSWERED)
            } else if alike >> bit & 1 == 1 {
                encode_cached(
                    (self.host, self.sources),
                    self.cache,
                    key,
                    client.handles.slot(handle),
                )
            } else {
                self.encode(handle)
            };
            match code.short() {
                Some((_, count)) => bits += count as usize,
                None => are_short = false,
            }
            match run >> bit {
                0 => codes.push(code),
                later => codes.insert(codes.len() - later.count_ones() as usize, code),
            }
        }
        Encoded { bits, are_short, run: None }
    }

    #[inline(never)]
    pub(super) fn encode(&mut self, handle: Handle) -> Code {
        let (client, clock, (block, bit)) = (self.client, self.clock, locate(handle));
        let slot = client.handles.slot(handle);
        if self.private_in(block) & bit == 0 {
            let key = self.key_of(handle);
            return encode_cached((self.host, self.sources), self.cache, key, slot);
        }
        let (state, acked) = client.next_update(self.sources, handle, clock);
        let (part, timing) = (client.type_of(self.host, slot), client.motion.timing(handle, clock));
        self.cache.store(|writer| write_update(part, &state, timing, &acked, writer))
    }
}

const ANSWERED: &str = "blocks are encoded as they were requested";

#[inline(always)]
fn encode_cached(game: (&impl Host, &Sources), cache: &mut Cache, key: KeyId, slot: Slot) -> Code {
    cache.get(key, slot).unwrap_or_else(|| {
        let code = encode_shared(game, cache, key, slot);
        cache.insert(key, slot, code);
        code
    })
}

/// Encodes an object's update for every client that has `key`.
#[inline(never)]
pub(super) fn encode_shared(
    (host, sources): (&impl Host, &Sources),
    cache: &mut Cache,
    key: KeyId,
    slot: Slot,
) -> Code {
    let revision = cache.keys().revision(key);
    let (part, clock) = (host.part_type_at(sources[slot].kind(), revision), host.clock());
    let (&Key { ticks: Ticks { base, older }, timing, .. }, visibility) = cache.keys().get(key);
    let steady = steady_fields(part, visibility).filter(|_| base != 0);
    let steady = steady.and_then(|fields| {
        Some((fields, sources.lanes(slot, base, (older != 0).then_some(older))?))
    });
    let Some((fields, (lanes, base, older))) = steady else {
        return cache.store_for(key, |key, visibility, writer| {
            write_unsteady((part, sources, clock), slot, (key, visibility), writer);
        });
    };
    if let Some((older, older_tick)) = older
        && sources.has_only_moved(slot, older_tick)
        && let Some(delta) = CoastingDelta::new(part.codec, fields, clock.rate)
        && let Some(code) = coasting_update(
            part.codec.descriptor(),
            (&delta, (base.1, clock.tick)),
            ([lanes, base.0, older], timing),
        )
    {
        return Code::of_short(code);
    }
    cache.store_for(key, |key, visibility, writer| {
        match SteadyDelta::new(part.codec, (fields, 0), (base, older), (clock.tick, clock.rate)) {
            Some(delta) => {
                write_steady_update(part.codec.descriptor(), &delta, (lanes, timing), writer)
            }
            None => write_unsteady((part, sources, clock), slot, (key, visibility), writer),
        }
    })
}

#[inline(never)]
fn write_unsteady(
    (part, sources, clock): (PartType, &Sources, Clock),
    slot: Slot,
    (Key { ticks, timing, .. }, visibility): (&Key, &Visibility),
    writer: &mut BitWriter,
) {
    let state = State { snapshot: sources.current(slot), visibility, tick: clock.tick };
    let past =
        |tick| (tick != 0).then(|| State { snapshot: sources.at(slot, tick), visibility, tick });
    let acked = Acked {
        base: past(ticks.base),
        older: past(ticks.older),
        is_forgotten: false,
        tick_rate: clock.rate,
    };
    write_update(part, &state, *timing, &acked, writer);
}
