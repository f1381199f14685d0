//! The version of a game for which values are described and coded.

/// What a peer knows: all that has a `since` up to this. The default knows everything.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version(pub(crate) u32);

impl Version {
    pub(crate) const FIRST: Self = Self(1);
    pub(crate) const NEWEST: Self = Self(u32::MAX);

    /// Whether it has what was added in the version `since`.
    #[inline(always)]
    pub fn knows(self, since: u32) -> bool {
        since <= self.0
    }
}

impl Default for Version {
    #[inline(always)]
    fn default() -> Self {
        Self::NEWEST
    }
}
