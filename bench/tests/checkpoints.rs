//! Allocations are counted by process, so this test has one to itself.

use std::time::Duration;

use netrole::prelude::*;
// It installs the counting allocator.
use netrole_arena as _;
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, Stats};

#[derive(Actor, Default)]
struct Plant {
    #[persist]
    height: f32,
}

#[methods]
impl Plant {
    #[on(begin_play)]
    fn sprout(&mut self, cx: &mut Authority<Self>) {
        self.grow_after(cx, Duration::from_secs(60));
    }

    #[on(timer)]
    fn grow(&mut self, _: &mut Authority<Self>) {
        self.height += 1.0;
    }
}

#[test]
fn a_later_checkpoint_needs_no_memory_for_its_actors_though_the_world_has_grown() {
    let mut server = Server::new(&Schema::new("farm").with::<Plant>(), ServerConfig::default());
    let [_, first, second, third] = [0, 10_000, 1500, 1500].map(|more| {
        (0..more).for_each(|_| _ = server.spawn(Plant { height: 0.3 }));
        let region = Region::new(&INSTRUMENTED_SYSTEM);
        let checkpoint = server.checkpoint().unwrap();
        let Stats { bytes_allocated: bytes, reallocations, .. } = region.change();
        assert!(reallocations < 5, "its buffers grew {reallocations} times");
        std::thread::spawn(move || drop(checkpoint)).join().unwrap();
        bytes
    });
    assert!(first > 100_000 && second.max(third) < 4096, "{first}, {second}, {third}");
}
