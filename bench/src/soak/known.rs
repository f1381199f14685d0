//! The faults that netrole is known to have and that the soak would meet. Each switches a check off,
//! or keeps the script from going there. To mend one, set it to `false`; then remove it.

/// A server that runs several ticks in an update sends less often than its rate. Its history takes
/// those gaps for rests, so a target is judged up to one of its frames behind where it was drawn.
pub const LONG_FRAMES_ARE_REWOUND_IN_STEPS: bool = true;
