//! Who waits for an IO thread. This test has a process to itself, because all QUIC clients of a
//! process share one thread, and another test's connection would keep it alive.

mod common;

use std::convert::Infallible;
use std::net::UdpSocket;
use std::time::Duration;

use netrole::prelude::*;
use netrole::transport::Connection;
use netrole_quic::{Trust, connect};

use common::*;

/// Has a resumable client time out. Says whether the old connection's socket, which closes when its
/// thread ends, outlived the update that let go of the connection.
fn socket_outlives_the_update(is_quic: bool) -> bool {
    let (mut server, address, fingerprint) = quic_server();
    let plain = netrole_udp::listen_unencrypted("127.0.0.1:0").unwrap();
    let address = if is_quic { address.parse().unwrap() } else { plain.local_address() };
    server.listen(plain);
    let mut nat =
        Nat { inside: Nat::socket(), outside: Nat::socket(), client: None, server: address };
    let inside = nat.inside.local_addr().unwrap().to_string();
    let dial = move || {
        Ok::<Box<dyn Connection>, Infallible>(match is_quic {
            true => Box::new(connect(&inside, Trust::Pinned(fingerprint)).unwrap()),
            false => Box::new(netrole_udp::connect_unencrypted(&inside).unwrap()),
        })
    };
    let Ok(client) = Client::resumable(&schema(), ClientConfig::default(), dial);
    let mut game = Game { server, client };
    game.until(|game| {
        nat.pass();
        game.client.is_connected()
    });
    while !game.client.is_resuming() {
        assert_eq!(game.client.disconnect_reason(), None);
        game.client.update(Duration::from_secs(1));
    }
    let is_open = || UdpSocket::bind(nat.client.unwrap()).is_err();
    let has_outlived = is_open();
    drop(game.client);
    assert!(!is_open(), "dropping the client did not wait for the thread");
    has_outlived
}

#[test]
fn an_update_does_not_wait_for_a_goodbye_that_nobody_answers() {
    for is_quic in [false, true] {
        // The goodbye lasts a second, which a busy machine may sleep through. An update that waits
        // for it fails every try.
        assert!((0..5).any(|_| socket_outlives_the_update(is_quic)), "over QUIC: {is_quic}");
    }
}
