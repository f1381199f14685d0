//! A number for each of some fields, such as the tick of its value.

use super::FieldMask;

/// Fields that got their stamp together share an entry, so there are few.
#[derive(Default)]
pub(crate) struct FieldStamps(Vec<(u64, FieldMask)>);

impl FieldStamps {
    /// Gives `fields` this stamp in place of any that they had.
    pub(crate) fn set(&mut self, fields: FieldMask, stamp: u64) {
        if fields != 0 {
            self.remove(fields);
            self.0.push((stamp, fields));
        }
    }

    pub(crate) fn remove(&mut self, fields: FieldMask) {
        self.0.retain_mut(|(_, stamped)| {
            *stamped &= !fields;
            *stamped != 0
        });
    }

    /// The fields that have a stamp for which `is_wanted` holds.
    pub(crate) fn matching(&self, is_wanted: impl Fn(u64) -> bool) -> FieldMask {
        self.0
            .iter()
            .filter(|(stamp, _)| is_wanted(*stamp))
            .fold(0, |all, (_, fields)| all | fields)
    }

    pub(crate) fn entries(&self) -> &[(u64, FieldMask)] {
        &self.0
    }
}
