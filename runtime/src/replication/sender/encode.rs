//! Encodes one client's updates, through the cache wherever another client could have the same.

use super::cache::{Cache, Code, Key, KeyId};
use super::client::{ClientState, Ticks, VisibilityId};
use super::sources::Sources;
use crate::interest::{Handle, Slot};
use crate::replication::list::{locate, ones};
use crate::replication::update::{Acked, State, steady_fields, write_steady_update, write_update};
use crate::replication::{Clock, Host, PartType, Timing, Visibility};
use crate::state::SteadyDelta;
use crate::wire::BitWriter;

/// How many keys are remembered, by the id of their visibility.
const RECENT_KEYS: usize = 16;

pub(super) struct Encoder<'a, H> {
    host: &'a H,
    sources: &'a Sources,
    client: &'a ClientState,
    cache: &'a mut Cache,
    clock: Clock,
    /// Neighbours mostly have the same key, so this spares hashing it.
    recent: [Option<((Ticks, VisibilityId, Timing), KeyId)>; RECENT_KEYS],
}

impl<'a, H: Host> Encoder<'a, H> {
    pub(super) fn new(
        host: &'a H,
        sources: &'a Sources,
        client: &'a ClientState,
        cache: &'a mut Cache,
    ) -> Self {
        Self { host, sources, client, cache, clock: host.clock(), recent: [None; RECENT_KEYS] }
    }

    #[inline]
    pub(super) fn len_bits(&self, code: Code) -> usize {
        self.cache.len_bits(code)
    }

    #[inline]
    fn key_id(&mut self, ticks: Ticks, visibility: VisibilityId, timing: Timing) -> KeyId {
        match self.recent[visibility.index() % RECENT_KEYS] {
            Some((key, id)) if key == (ticks, visibility, timing) => id,
            _ => {
                let key =
                    Key { ticks, visibility: *self.client.visibilities.by_id(visibility), timing };
                let id = self.cache.id_of(key);
                self.recent[visibility.index() % RECENT_KEYS] =
                    Some(((ticks, visibility, timing), id));
                id
            }
        }
    }

    /// Appends the updates of a block's handles to `codes`, and returns the bits of the short ones and
    /// whether all are.
    #[inline]
    pub(super) fn encode_block(
        &mut self,
        block: usize,
        mask: u64,
        codes: &mut Vec<Code>,
    ) -> (usize, bool) {
        let client = self.client;
        let ((cohort, ticks), (common, visibility)) =
            (client.acks.cohort(block), client.visibilities.common(block));
        let irregular =
            client.private.handles().block(block) | client.visibilities.with_past().block(block);
        // These all have one key.
        let alike = mask & cohort & common & client.motion.plainly_moving(block) & !irregular;
        let ticks = ticks.at(self.clock.tick, self.clock.prediction_window());
        let key = if alike == 0 {
            KeyId::default()
        } else {
            self.key_id(ticks, visibility, Timing::MOVING)
        };
        let (slots, mut bits, mut are_short) = (client.handles.slots_in(block), 0, true);
        for bit in ones(mask) {
            let code = if alike >> bit & 1 == 1 {
                let slot = slots[bit as usize];
                match self.cache.get(key, slot) {
                    Some(code) => code,
                    None => self.encode_shared(key, slot, (ticks, visibility, Timing::MOVING)),
                }
            } else {
                self.encode(block as Handle * 64 + bit)
            };
            match code.short() {
                Some((_, count)) => bits += count as usize,
                None => are_short = false,
            }
            codes.push(code);
        }
        (bits, are_short)
    }

    #[inline(never)]
    pub(super) fn encode(&mut self, handle: Handle) -> Code {
        let (client, clock, (block, bit)) = (self.client, self.clock, locate(handle));
        let (slot, timing) = (client.handles.slot(handle), client.motion.timing(handle, clock));
        let ticks = client.acks.ticks(handle).at(clock.tick, clock.prediction_window());
        let irregular =
            client.private.handles().block(block) | client.visibilities.with_past().block(block);
        if irregular & bit != 0 || client.acks.is_expired(handle) {
            let (state, acked) = client.next_update(self.sources, handle, clock);
            let part = self.host.type_of(slot);
            return self.cache.store(|writer| write_update(part, &state, timing, &acked, writer));
        }
        let visibility = client.visibilities.id(handle);
        let key = self.key_id(ticks, visibility, timing);
        match self.cache.get(key, slot) {
            Some(code) => code,
            None => self.encode_shared(key, slot, (ticks, visibility, timing)),
        }
    }

    /// It reads only what the key stands for, and the history.
    #[inline(never)]
    fn encode_shared(
        &mut self,
        key: KeyId,
        slot: Slot,
        (ticks, visibility, timing): (Ticks, VisibilityId, Timing),
    ) -> Code {
        let key_parts = (ticks, self.client.visibilities.by_id(visibility), timing);
        let part = self.host.part_type(self.sources.kind(slot));
        let code = self.cache.store(|writer| {
            write_shared((part, self.sources, self.clock), slot, key_parts, writer)
        });
        self.cache.insert(key, slot, code);
        code
    }
}

#[inline(always)]
fn write_shared(
    (part, sources, clock): (PartType, &Sources, Clock),
    slot: Slot,
    (ticks, visibility, timing): (Ticks, &Visibility, Timing),
    writer: &mut BitWriter,
) {
    if ticks.base != 0
        && let Some(fields) = steady_fields(part, visibility)
        && let Some((lanes, base, older)) =
            sources.lanes(slot, ticks.base, (ticks.older != 0).then_some(ticks.older))
        && let Some(delta) =
            SteadyDelta::new(part.codec, fields, (base, older), (clock.tick, clock.rate))
    {
        return write_steady_update(part.codec.descriptor(), &delta, (lanes, timing), writer);
    }
    write_unsteady((part, sources, clock), slot, (ticks, visibility, timing), writer);
}

#[inline(never)]
fn write_unsteady(
    (part, sources, clock): (PartType, &Sources, Clock),
    slot: Slot,
    (ticks, visibility, timing): (Ticks, &Visibility, Timing),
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
    write_update(part, &state, timing, &acked, writer);
}
