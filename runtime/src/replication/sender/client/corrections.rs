//! What has passed between the server and one client about `from = owner` fields.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::Column;
use crate::interest::Handle;
use crate::replication::message::WriteStamp;
use crate::schema::{FieldMask, FieldStamps};

#[derive(Default)]
struct WriteLog {
    last_serial: u64,
    corrections: u64,
    /// The number of each field's last correction.
    corrected: FieldStamps,
}

#[derive(Default)]
pub(crate) struct Corrections {
    /// A write from before then is about an earlier stay of the object, or an earlier ownership.
    opened_in: Column<u64>,
    logs: HashMap<Handle, WriteLog>,
    /// The fields of which the owner must be told.
    due: BTreeMap<Handle, FieldMask>,
}

impl Corrections {
    /// For an object that has such fields, and again when the client becomes its owner.
    pub(crate) fn open(&mut self, handle: Handle, tick: u64) {
        self.opened_in.set(handle, tick);
    }

    pub(crate) fn close(&mut self, handle: Handle) {
        self.logs.remove(&handle);
        self.due.remove(&handle);
    }

    pub(crate) fn add(&mut self, handle: Handle, fields: FieldMask) {
        if fields != 0 {
            *self.due.entry(handle).or_default() |= fields;
        }
    }

    /// Takes back due `fields`, which the owner learns in another way.
    pub(crate) fn remove(&mut self, handle: Handle, fields: FieldMask) {
        self.due.entry(handle).and_modify(|due| *due &= !fields);
    }

    #[inline]
    pub(crate) fn due(&self) -> impl Iterator<Item = Handle> {
        self.due.keys().copied()
    }

    #[inline]
    pub(crate) fn take_next(&mut self) -> Option<(Handle, FieldMask)> {
        self.due.pop_first()
    }

    pub(crate) fn note_sent(&mut self, handle: Handle, fields: FieldMask) {
        let log = self.logs.entry(handle).or_default();
        log.corrections += 1;
        log.corrected.set(fields, log.corrections);
    }

    /// The fields in which a write counts: none if a later write has come, and none that its client
    /// wrote before hearing of their correction.
    pub(crate) fn admit(&mut self, handle: Handle, stamp: WriteStamp) -> FieldMask {
        let log = self.logs.entry(handle).or_default();
        let is_latest = stamp.serial > log.last_serial && stamp.tick >= self.opened_in.get(handle);
        log.last_serial = log.last_serial.max(stamp.serial);
        if is_latest { !log.corrected.matching(|number| number > stamp.corrections) } else { 0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_counts_where_its_client_had_heard_all_that_the_server_said() {
        let mut all = Corrections::default();
        all.open(0, 10);
        all.note_sent(0, 0b011);
        all.note_sent(0, 0b110);
        let mut admit = |serial, corrections, tick| {
            all.admit(0, WriteStamp { serial, corrections, tick }) & 0xf
        };
        assert_eq!([admit(1, 2, 9), admit(2, 0, 10), admit(4, 1, 10)], [0, 0b1000, 0b1001]);
        assert_eq!([admit(3, 2, 10), admit(5, 2, 10)], [0, 0b1111]);
    }
}
