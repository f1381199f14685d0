//! Why a replay cannot be read.

use crate::insight::SchemaDifference;

/// Why a file cannot be played.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ReplayError {
    /// It is some other file, or ends before its schema.
    #[error("it is not a netrole replay")]
    NotAReplay,
    /// A later release wrote it.
    #[error(
        "it is of format {format} and protocol {protocol}, which a later release of netrole wrote"
    )]
    #[non_exhaustive]
    LaterVersion {
        /// The file's layout.
        format: u16,
        /// That of the packets in it.
        protocol: u16,
    },
    /// It is damaged from this byte on. What comes before that can be played by itself.
    #[error("it is damaged from byte {0} on")]
    Damaged(usize),
    /// It is from another game, or another build of this. The replay's schema is the old.
    #[error("it was recorded with another schema: since then {0}")]
    OtherSchema(SchemaDifference),
    /// Reading it failed, for this reason.
    #[error("it cannot be read: {0}")]
    Io(String),
    /// Its checksums are right, but a packet in it makes no sense, for this reason.
    #[error("a packet in it cannot be decoded: {0}")]
    Undecodable(String),
}

impl ReplayError {
    pub(super) fn io(error: std::io::Error) -> Self {
        Self::Io(error.to_string())
    }

    pub(super) fn damaged(position: u64) -> Self {
        Self::Damaged(position.try_into().unwrap_or(usize::MAX))
    }
}
