//! Counts allocations. The count is the whole process's, so this binary has one test.

use netrole::prelude::*;
use netrole::sim::{Link, Sim};
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[global_allocator]
static HEAP: &StatsAlloc<std::alloc::System> = &INSTRUMENTED_SYSTEM;

#[derive(Actor, Default)]
struct Scroll {
    #[replicate]
    marks: Vec<u16>,
}

#[test]
fn a_list_with_many_edits_is_sent_without_allocating_for_each() {
    let server = Server::new(&Schema::new("test").with::<Scroll>(), ServerConfig::default());
    let mut sim = Sim::new(server, 0);
    let ann = sim.connect(Link::new()).unwrap();
    let id = sim.server_mut().spawn(Scroll { marks: (0..240).collect() });
    sim.settle().unwrap();
    // Every other mark is left as an anchor, with a gap to search on each side.
    let replace = |mark| if mark % 2 == 0 { mark..mark + 1 } else { 1000..1002 };
    let marks: Vec<_> = (0..240).flat_map(replace).collect();
    sim.server_mut().get_mut(id).unwrap().marks = marks.clone();
    let region = Region::new(HEAP);
    sim.run(2);
    let change = region.change();
    assert_eq!(sim.client(ann).get(id).unwrap().marks, marks);
    assert!(change.allocations + change.reallocations < 200, "{change:?}");
}
