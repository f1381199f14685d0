//! How old a client's state gets on a link that loses, narrows or stalls.

pub mod download;
pub mod recorded;
pub mod relayed;

use std::time::Duration;

use netrole::prelude::*;

use crate::rng::Rng;

/// With ten bytes of noise in each tick, they take about 50 kB/s.
const MOTES: usize = 100;
const TICK_MS: f64 = 1000.0 / 30.0;

#[derive(Actor, Default)]
struct Mote {
    #[replicate]
    tick: u64,
    #[replicate]
    noise: [u8; 10],
}

fn schema() -> Schema {
    Schema::new("freshness").with::<Mote>()
}

fn server(config: ServerConfig) -> Server {
    let (mut server, mut rng) = (Server::new(&schema(), config), Rng::new(1));
    let motes: Vec<_> = (0..MOTES).map(|_| server.spawn(Mote::default())).collect();
    server.before_tick(move |server| {
        for id in &motes {
            let mote = Mote { tick: server.tick(), noise: [(); 10].map(|()| rng.below(256) as u8) };
            *server.get_mut(*id).expect("none is ever destroyed") = mote;
        }
    });
    server
}

/// For each actor in each frame, the milliseconds since the tick that the client has it from.
#[derive(Default)]
struct Ages(Vec<f64>);

impl Ages {
    /// Returns the oldest.
    fn note(&mut self, now: Duration, client: &Client) -> f64 {
        let start = self.0.len();
        self.0.extend(
            client
                .iter::<Mote>()
                .map(|(_, mote)| now.as_secs_f64() * 1000.0 - mote.tick as f64 * TICK_MS),
        );
        self.0[start..].iter().copied().fold(0.0, f64::max)
    }

    const HEADING: &str = "  median     90%     99%  oldest";

    fn columns(mut self) -> String {
        self.0.sort_unstable_by(f64::total_cmp);
        let at = |share: f64| {
            self.0
                .get((self.0.len().saturating_sub(1) as f64 * share) as usize)
                .copied()
                .unwrap_or(f64::NAN)
        };
        [0.5, 0.9, 0.99, 1.0].map(|share| format!("{:8.0}", at(share))).concat()
    }
}
