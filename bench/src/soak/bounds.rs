//! Holds the server's work and memory to bounds, by counts that do not depend on the machine.
//!
//! The allocator counts for the whole process, so each process plays one game at a time.

use stats_alloc::{INSTRUMENTED_SYSTEM, Region};

/// An update may make so many allocations for each tick, for each byte that clients have sent in the
/// last second, and for each call of a flood, which a lost packet can hold up for longer.
const ALLOCATIONS_A_TICK: u64 = 1000;
const ALLOCATIONS_A_BYTE: u64 = 1;
const ALLOCATIONS_A_CALL: u64 = 3;
/// All that an update allocates, freed or not. The manual allows one message this much.
const MAX_BYTES_AN_UPDATE: usize = 64 << 20;
/// What a server holds while it plays, with four clients and under twenty actors, or a page of idle ones more.
const MAX_HEAP_BYTES: usize = 4 << 20;

pub struct Meter(Region<'static, std::alloc::System>);

impl Meter {
    pub fn start() -> Self {
        Self(Region::new(&INSTRUMENTED_SYSTEM))
    }

    /// Returns the allocations.
    pub fn check_update(self, ticks: u64, bytes_received: u64, calls: u64) -> u64 {
        let change = self.0.change();
        let allocations = (change.allocations + change.reallocations) as u64;
        let limit = ALLOCATIONS_A_TICK * ticks.max(1)
            + ALLOCATIONS_A_BYTE * bytes_received
            + ALLOCATIONS_A_CALL * calls;
        assert!(
            allocations <= limit,
            "{allocations} allocations for {ticks} ticks and {bytes_received} bytes"
        );
        let bytes = change.bytes_allocated;
        assert!(bytes <= MAX_BYTES_AN_UPDATE, "one update allocated {bytes} bytes");
        allocations
    }
}

/// Weighs a server by dropping it, and returns its bytes.
pub fn check_heap(server: netrole::Server) -> usize {
    let meter = Meter::start();
    drop(server);
    let change = meter.0.change();
    let bytes = change.bytes_deallocated.saturating_sub(change.bytes_allocated);
    assert!(bytes > 0, "the counting allocator is not in use");
    assert!(bytes <= MAX_HEAP_BYTES, "the server holds {bytes} bytes");
    bytes
}
