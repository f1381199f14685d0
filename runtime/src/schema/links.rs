//! What clients are told about an actor besides its fields.

use super::AnyId;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Links {
    pub(crate) instigator: Option<AnyId>,
    pub(crate) base: Option<AnyId>,
    /// Wraps at [`Self::TELEPORT_BITS`].
    pub(crate) teleports: u8,
}

impl Links {
    pub(crate) const NONE: Self = Self { instigator: None, base: None, teleports: 0 };
    pub(crate) const TELEPORT_BITS: u32 = 3;

    pub(crate) fn note_teleport(&mut self) {
        self.teleports = (self.teleports + 1) % (1 << Self::TELEPORT_BITS);
    }
}
