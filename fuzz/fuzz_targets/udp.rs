//! The UDP driver's protocol: a client, a server and a stranger, with checksums that hold.

#![no_main]

#[allow(dead_code)]
#[path = "../../transport-udp/src/protocol/mod.rs"]
mod protocol;

use std::time::Duration;

use netrole::transport::{Connection, QueuedConnection};
use netrole::{Cause, Disconnect};
use protocol::{Door, Endpoint, Outlet, Route, datagram};

const ID: u64 = 0;
const MAX_CONNECTIONS: usize = 3;

#[derive(Default)]
struct Sent(Vec<(Route, Vec<u8>)>);

impl Outlet for Sent {
    fn send(&mut self, to: Route, datagram: &[u8]) -> bool {
        self.0.push((to, datagram.to_vec()));
        true
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [home, moved, stranger, there] =
        [1, 2, 3, 4].map(|port| Route::to(([192, 0, 2, 1], port).into()));
    let (mut input, mut now, mut address, timeout) =
        (input, Duration::ZERO, home, Duration::from_secs(30));
    let door = Door { secret: [7; 16], max_connections: MAX_CONNECTIONS };
    let queues = || QueuedConnection::new(datagram::MAX_PACKET_BYTES, || Duration::ZERO);
    let [mut server, mut client] =
        [Some(door), None].map(|door| Endpoint::new(Sent::default(), door, timeout, queues));
    let mut dialled = [(ID, client.add(ID, there, now))];
    while let Some((&[action, length], rest)) = input.split_first_chunk() {
        let (bytes, mut accepted);
        (bytes, input) = rest.split_at(usize::from(length % 64).min(rest.len()));
        let mut forged = [&[0; 4], bytes].concat();
        datagram::seal(&mut forged);
        match action % 8 {
            0 => {
                // The stranger never reads a challenge, so it gets no state and no more than it sent.
                let before = server.outlet().0.len();
                server.receive(stranger, &forged, now);
                assert!(
                    server.outlet().0[before..]
                        .iter()
                        .map(|(_, answer)| answer.len())
                        .sum::<usize>()
                        <= forged.len()
                );
                assert!(server.peers.values().all(|peer| peer.route() != stranger));
            }
            1 => server.receive(address, &forged, now),
            2 => client.receive(there, &forged, now),
            3 => {
                for (_, game) in server.unaccepted.iter_mut().chain(&mut dialled) {
                    game.send(bytes);
                }
            }
            4 => address = if address == home { moved } else { home },
            5 if length == 0 => {
                let (end, game) = match action / 8 % 2 {
                    0 => (&mut client, dialled.first_mut()),
                    _ => {
                        accepted = server.unaccepted.pop_front();
                        (&mut server, accepted.as_mut())
                    }
                };
                if let Some((id, game)) = game {
                    game.close(&Disconnect::new(Cause::Left, ""));
                    end.release(*id, now);
                }
            }
            _ => now += Duration::from_millis(u64::from(action) * 50),
        }
        client.poll(now);
        server.poll(now);
        for (_, mut datagram) in std::mem::take(&mut client.outlet().0) {
            if action % 8 == 7 {
                datagram[4..].iter_mut().zip(bytes).for_each(|(byte, flips)| *byte ^= flips);
                datagram::seal(&mut datagram);
            }
            server.receive(address, &datagram, now);
        }
        for (_, datagram) in
            std::mem::take(&mut server.outlet().0).into_iter().filter(|(to, _)| *to == address)
        {
            client.receive(there, &datagram, now);
        }
        assert!(server.peers.len() <= MAX_CONNECTIONS);
        for (_, game) in server.unaccepted.iter_mut().chain(&mut dialled) {
            _ = game.receive();
        }
    }
});
