//! Estimates the memory of a value while it is being decoded, and enforces a reader's limits.
//!
//! A deserializer cannot see allocations. It does see the size of each element that it is asked
//! for, so it assumes the most wasteful of the standard collections.

use crate::wire::Malformed;
use crate::wire::reader::MAX_DECODED_BYTES;

/// A B-tree's node has room for 11 entries, and a header.
const MIN_SLOTS: usize = 12;
/// The two counts of an `Arc`.
const BOX_OVERHEAD: usize = 16;
/// What is assumed for each element that serde later builds from its buffer, out of our sight.
const UNSEEN_ELEMENT_BYTES: usize = 256;

/// What a value may use.
#[derive(Clone, Copy, Debug)]
pub(super) struct Limits {
    pub(super) memory: usize,
    pub(super) depth: u32,
    pub(super) len: usize,
}

impl Limits {
    /// Only the limit on memory. ciborium has its own on depth.
    pub(super) const WIDEST: Self =
        Self { memory: MAX_DECODED_BYTES, depth: u32::MAX, len: usize::MAX };
}

/// What a value did use.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Usage {
    /// At its peak.
    pub(super) memory: usize,
    pub(super) depth: u32,
    pub(super) has_non_finite: bool,
}

/// What has been charged for the elements of one list, or for the keys or values of one map.
#[derive(Default)]
pub(super) struct Allocation {
    len: usize,
    bytes: usize,
}

pub(super) struct Meter {
    limits: Limits,
    usage: Usage,
    /// Memory that the finished value keeps.
    retained: usize,
    /// Memory of serde's buffers, which are freed once their value has been built.
    buffered: usize,
    largest_allocation: usize,
}

impl Meter {
    pub(super) fn new(limits: Limits) -> Self {
        Self { limits, usage: Usage::default(), retained: 0, buffered: 0, largest_allocation: 0 }
    }

    pub(super) fn usage(&self) -> Usage {
        self.usage
    }

    /// Charges for `bytes` of the value, or for that much in each of several `buffers`.
    pub(super) fn charge(&mut self, bytes: usize, buffers: usize) -> Result<(), Malformed> {
        if buffers == 0 {
            self.retained = self.retained.saturating_add(bytes);
        } else {
            self.buffered = self.buffered.saturating_add(bytes.saturating_mul(buffers));
        }
        // While a collection doubles, its old half is still there. Only one does so at a time.
        let growing = self.largest_allocation / 2;
        let total = self.retained.saturating_add(self.buffered).saturating_add(growing);
        self.usage.memory = self.usage.memory.max(total);
        if total > self.limits.memory { Err(Malformed::TOO_MUCH_MEMORY) } else { Ok(()) }
    }

    pub(super) fn charge_box(&mut self, size: usize, buffers: usize) -> Result<(), Malformed> {
        self.charge(size + BOX_OVERHEAD, buffers)
    }

    pub(super) fn charge_text(&mut self, bytes: usize, buffers: usize) -> Result<(), Malformed> {
        if buffers > 0 {
            self.charge(bytes, buffers)?;
        }
        self.charge(bytes, 0)
    }

    /// Charges for one more element of `size` bytes. A collection that announces its length pays
    /// for all of it at once, because serde reserves room on the strength of that.
    pub(super) fn charge_element(
        &mut self,
        allocation: &mut Allocation,
        size: usize,
        announced_len: usize,
        buffers: usize,
    ) -> Result<(), Malformed> {
        allocation.len += 1;
        let len = allocation.len.max(announced_len);
        self.check_len(len)?;
        // A `Vec` has up to 2 slots for each element, a B-tree 2.2 and a hash table 2.3.
        let slots = (len.saturating_mul(5) / 2).max(MIN_SLOTS);
        let more = slots.saturating_mul(size).saturating_sub(allocation.bytes);
        allocation.bytes += more;
        self.largest_allocation = self.largest_allocation.max(allocation.bytes);
        self.charge(more, buffers)
    }

    /// Charges for the element that serde will build from a buffered one.
    pub(super) fn charge_unseen_element(&mut self) -> Result<(), Malformed> {
        self.charge(UNSEEN_ELEMENT_BYTES, 0)
    }

    pub(super) fn buffered(&self) -> usize {
        self.buffered
    }

    /// Notes that the buffers that were filled since [`Self::buffered`] gave `bytes` are freed.
    pub(super) fn free_buffers(&mut self, bytes: usize) {
        self.buffered = bytes;
    }

    pub(super) fn check_len(&self, len: usize) -> Result<(), Malformed> {
        if len > self.limits.len { Err(Malformed::TOO_LONG) } else { Ok(()) }
    }

    pub(super) fn check_depth(&mut self, depth: u32) -> Result<(), Malformed> {
        self.usage.depth = self.usage.depth.max(depth);
        if depth > self.limits.depth { Err(Malformed::TOO_DEEP) } else { Ok(()) }
    }

    pub(super) fn note_float(&mut self, float: f64) {
        // Any float may be on its way into an `f32`.
        self.usage.has_non_finite |= !(float as f32).is_finite();
    }
}
