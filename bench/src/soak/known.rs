//! The faults that netrole is known to have and that the soak would meet. Each switches a check off,
//! or keeps the script from going there. To mend one, set it to `false`; then remove it.

/// What a move does to another actor is not taken back if the server disagrees.
pub const PUSHES_ARE_NOT_CORRECTED: bool = true;
