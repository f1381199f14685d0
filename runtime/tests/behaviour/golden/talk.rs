//! A server and a client whose packets are written down.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use netrole::memory::{Hub, MemoryConnection};
use netrole::prelude::*;
use netrole::transport::Connection;
use netrole::{Bytes, Disconnect, Options};

use crate::common::*;

/// What was made is left in a file, from which the kept one can be renewed.
pub fn assert_is_kept(made: &str, name: &str) {
    let path = format!("{}/{name}", env!("CARGO_TARGET_TMPDIR"));
    std::fs::write(&path, made).unwrap();
    let kept = format!("{}/tests/kept/{name}", env!("CARGO_MANIFEST_DIR"));
    let kept = std::fs::read_to_string(&kept).expect(&kept);
    for (number, (made, kept)) in (1..).zip(made.lines().zip(kept.lines())) {
        assert_eq!(made, kept, "line {number} of {path}");
    }
    assert_eq!(made.lines().count(), kept.lines().count(), "{path}");
}

/// Writes down what passes, and loses the server's packets while its flag is set.
struct Wiretap(MemoryConnection, Tape, Arc<AtomicBool>);

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

impl Connection for Wiretap {
    fn send(&mut self, packet: &[u8]) {
        writeln!(self.1, "up   {}", hex(packet)).unwrap();
        self.0.send(packet);
    }

    fn receive(&mut self) -> Result<Option<Bytes>, Disconnect> {
        let packet = self
            .0
            .receive()
            .inspect_err(|reason| writeln!(self.1, "end  {}", hex(&reason.to_bytes())).unwrap())?;
        if let Some(packet) = packet.as_ref().filter(|_| self.2.load(Ordering::Relaxed)) {
            writeln!(self.1, "lost {}", hex(packet)).unwrap();
            return self.receive();
        }
        Ok(packet.inspect(|packet| writeln!(self.1, "down {}", hex(packet)).unwrap()))
    }

    fn max_packet_size(&self) -> usize {
        self.0.max_packet_size()
    }

    fn close(&mut self, reason: &Disconnect) {
        self.0.close(reason);
    }
}

pub struct Talk {
    pub server: Server,
    pub client: Client,
    /// Another client, whose packets are not written down.
    pub other: Option<Client>,
    hub: Hub,
    tape: Tape,
    pub is_losing: Arc<AtomicBool>,
}

impl Talk {
    pub fn new(schema: Schema) -> Self {
        let (hub, mut tape) = (Hub::new(), Tape::default());
        writeln!(tape, "fingerprint {:016x}", schema.export().fingerprint()).unwrap();
        let mut server = Server::new(&schema, ServerConfig::default().tick_rate(25));
        server.listen(hub.listener());
        let (config, is_losing) =
            (ClientConfig::default().options(Options::new().with("name", "Ann")), Arc::default());
        let wiretap = Wiretap(hub.dial(), tape.clone(), Arc::clone(&is_losing));
        let client = Client::new(&schema, config, wiretap);
        let mut talk = Self { server, client, other: None, hub, tape, is_losing };
        talk.about("handshake", 1, |_, _| ());
        talk
    }

    pub fn add_other(&mut self, schema: &Schema) -> ClientId {
        self.other = Some(Client::new(schema, ClientConfig::default(), self.hub.dial()));
        self.about("another client joins", 1, |_, _| ());
        self.other.as_ref().and_then(|other| other.id()).unwrap()
    }

    pub fn assert_is(&self, name: &str) {
        assert_is_kept(&String::from_utf8(self.tape.bytes()).unwrap(), name);
    }

    pub fn about(
        &mut self,
        title: &str,
        ticks: u32,
        mut act: impl FnMut(&mut Server, &mut Client),
    ) {
        self.comment(title);
        for tick in 0..ticks + 2 {
            if tick < ticks {
                act(&mut self.server, &mut self.client);
            }
            self.server.update(ms(40));
            self.client.update(ms(40));
            if let Some(other) = &mut self.other {
                other.update(ms(40));
            }
        }
    }

    /// The server takes all its ticks before the client takes any, so each has packets in flight.
    pub fn out_of_step(
        &mut self,
        title: &str,
        ticks: u32,
        mut on_server: impl FnMut(&mut Server),
        mut on_client: impl FnMut(&mut Client),
    ) {
        self.comment(title);
        for _ in 0..ticks {
            on_server(&mut self.server);
            self.server.update(ms(40));
        }
        for _ in 0..ticks {
            on_client(&mut self.client);
            self.client.update(ms(40));
        }
    }

    pub fn comment(&mut self, text: &str) {
        writeln!(self.tape, "# {text}").unwrap();
    }
}
