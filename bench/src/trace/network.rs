//! A server with its clients: in the simulator, or over QUIC in real time.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use netrole::prelude::*;
use netrole::sim::{Impaired, Link, Sim};
use netrole_quic::{Identity, Trust};

const SEED: u64 = 1;
/// Clients run between ticks as a game's would, so that acknowledgements are not a tick late.
const FRAME: Duration = Duration::from_millis(4);

pub trait Network {
    fn server(&mut self) -> &mut Server;
    fn clients(&self) -> Vec<&Client>;
    fn advance(&mut self);

    fn tick(&mut self) -> Result<()> {
        self.advance();
        match self.clients().iter().find_map(|client| client.disconnect_reason()) {
            Some(reason) => bail!("a client was disconnected: {reason}"),
            None => Ok(()),
        }
    }

    /// To all clients together, in whole packets without the driver's headers.
    fn bytes_sent(&mut self) -> u64 {
        let server = self.server();
        server
            .clients()
            .filter_map(|client| server.stats(client))
            .map(|stats| stats.link.bytes_sent)
            .sum()
    }
}

pub struct Simulated {
    sim: Sim,
    clients: Vec<ClientId>,
}

impl Simulated {
    pub fn new(server: Server, link: &Link, clients: u32) -> Result<Self> {
        let mut sim = Sim::new(server, SEED);
        let clients = (0..clients).map(|_| sim.connect(link.clone())).collect::<Result<_, _>>()?;
        sim.settle()?;
        Ok(Self { sim, clients })
    }
}

impl Network for Simulated {
    fn server(&mut self) -> &mut Server {
        self.sim.server_mut()
    }

    fn clients(&self) -> Vec<&Client> {
        self.clients.iter().map(|client| self.sim.client(*client)).collect()
    }

    fn advance(&mut self) {
        self.sim.run(1);
    }
}

pub struct Loopback {
    server: Server,
    clients: Vec<Client>,
    tick_length: Duration,
    next_tick: Instant,
    last_frame: Instant,
}

impl Loopback {
    pub fn new(
        schema: &Schema,
        mut server: Server,
        link: &Link,
        clients: u32,
        tick_rate: u32,
    ) -> Result<Self> {
        let listener = netrole_quic::listen("127.0.0.1:0", &Identity::self_signed()?)?;
        let (address, fingerprint, start) =
            (listener.local_address().to_string(), listener.fingerprint(), Instant::now());
        server.listen(listener);
        let clients = (0..clients).map(|number| {
            let connection = netrole_quic::connect(&address, Trust::Pinned(fingerprint))?;
            let connection =
                Impaired::new(connection, link.clone(), SEED + u64::from(number), move || {
                    start.elapsed()
                });
            Ok(Client::new(schema, ClientConfig::default(), connection))
        });
        let (clients, tick_length) =
            (clients.collect::<Result<_>>()?, Duration::from_secs(1) / tick_rate);
        let mut network =
            Self { server, clients, tick_length, next_tick: start, last_frame: start };
        // A client that gets nowhere times out, which ends this.
        while !network.clients.iter().all(Client::is_connected) {
            network.tick()?;
        }
        Ok(network)
    }
}

impl Network for Loopback {
    fn server(&mut self) -> &mut Server {
        &mut self.server
    }

    fn clients(&self) -> Vec<&Client> {
        self.clients.iter().collect()
    }

    fn advance(&mut self) {
        self.server.update(self.tick_length);
        self.next_tick += self.tick_length;
        loop {
            std::thread::sleep(self.next_tick.saturating_duration_since(Instant::now()).min(FRAME));
            let now = Instant::now();
            let dt = now - std::mem::replace(&mut self.last_frame, now);
            self.clients.iter_mut().for_each(|client| client.update(dt));
            if now >= self.next_tick {
                break;
            }
        }
    }
}
