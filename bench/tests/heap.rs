//! The heap is counted by process, so this test has one to itself.

use netrole::ServerConfig;
use netrole_arena::{Netrole, Network, Scene, measure};

#[test]
fn the_sparse_server_holds_under_a_tenth_of_replicons_heap() {
    let start = |workload: &_| Netrole::new(workload, Network::Perfect, ServerConfig::default());
    let figures = measure(["netrole", "perfect"], Scene::named("sparse").unwrap(), 100, start);
    let megabytes = figures.unwrap().server_heap_mb;
    assert!((1.0..=32.2).contains(&megabytes), "{megabytes} MB");
}
