//! Bytes do not depend on the machine, so the arena's are pinned as ceilings.

use netrole::ServerConfig;
use netrole::prelude::*;
use netrole::sim::{Link, Sim};
use netrole_arena::{Figures, Netrole, Network, Scene, Unit, Workload, measure};

/// With fewer clients, which changes no client's bytes.
fn run(name: &str, clients: usize, network: Network) -> Figures {
    let scene = Scene { clients, ..Scene::named(name).unwrap() };
    let start = |workload: &_| Netrole::new(workload, network, ServerConfig::default());
    measure(["netrole", network.name()], scene, 60, start).unwrap()
}

#[test]
fn no_scene_takes_more_bytes_than_it_did() {
    for (name, clients, ceilings) in [
        ("crowd", 4, [875.6, 1590.1, 1416.0]),
        ("sparse", 4, [1792.0, 2513.1, 2341.0]),
        ("open-world", 20, [256.0, 484.7, 472.3]),
        ("idle", 4, [0.4, 0.4, 0.4]),
    ] {
        for (network, ceiling) in Network::ALL.into_iter().zip(ceilings) {
            let bytes = run(name, clients, network).bytes;
            assert!(bytes <= ceiling, "{name}, {network:?}: {bytes}");
        }
    }
}

#[test]
fn joining_costs_no_more_over_a_long_link() {
    for network in [Network::Perfect, Network::Far] {
        let bytes = run("sparse", 1, network).join_bytes;
        assert!(bytes <= 250_000.0, "{network:?}: {bytes}");
    }
}

#[test]
fn threads_change_no_packet() {
    let digests = |is_parallel| {
        // Enough actors for threads to share the capturing.
        let scene =
            Scene { clients: 9, actors: 9000, movers: 2000, ..Scene::named("open-world").unwrap() };
        let mut workload = Workload::new(scene);
        let (server, ids) = Unit::server(&workload, ServerConfig::default().parallel(is_parallel));
        let mut sim = Sim::new(server, 1);
        let clients: Vec<ClientId> = (0..scene.clients)
            .map(|seat| {
                let link =
                    Link::new().rtt(std::time::Duration::from_millis(25 * seat as u64)).loss(0.1);
                sim.dial(
                    link,
                    Unit::client_config(seat).bandwidth(if seat % 3 == 0 {
                        1000
                    } else {
                        u32::MAX
                    }),
                )
            })
            .collect();
        for _ in 0..150 {
            workload.advance();
            Unit::write(sim.server_mut(), &ids, &workload);
            sim.run(1);
        }
        sim.settle().unwrap();
        clients.into_iter().map(|client| sim.traffic(client)).collect::<Vec<_>>()
    };
    assert_eq!(digests(true), digests(false));
}
