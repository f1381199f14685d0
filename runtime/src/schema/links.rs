//! What clients are told about an actor besides its fields.

use super::AnyId;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Links {
    pub(crate) instigator: Option<AnyId>,
    pub(crate) base: Option<AnyId>,
    /// Wraps at [`Self::TELEPORT_BITS`].
    pub(crate) teleports: u8,
    /// The last tick in which its changes were sent together with others', or zero.
    pub(crate) together: u64,
    /// A client holds it.
    pub(crate) is_lent: bool,
}

impl Links {
    pub(crate) const NONE: Self =
        Self { instigator: None, base: None, teleports: 0, together: 0, is_lent: false };
    pub(crate) const TELEPORT_BITS: u32 = 3;

    pub(crate) fn note_teleport(&mut self) {
        self.teleports = (self.teleports + 1) % (1 << Self::TELEPORT_BITS);
    }
}
