//! The least that a server could do: one thread, and no game to hand packets to.

use std::net::UdpSocket;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use netrole::transport::Connection;
use netrole::{Bytes, Disconnect};
use netrole_arena::TICK;
use netrole_quic::Identity;
use quinn::crypto::rustls::QuicServerConfig;
use tokio::runtime::{Builder, Runtime};

use super::{Host, PACKET, Tally, driver};
use crate::usage::IO_THREAD;

fn bind() -> Result<UdpSocket> {
    let socket = UdpSocket::bind("127.0.0.1:0")?;
    socket2::SockRef::from(&socket).set_recv_buffer_size(4 << 20)?;
    socket.set_nonblocking(true)?;
    Ok(socket)
}

fn runtime() -> Result<Runtime> {
    Ok(Builder::new_current_thread().enable_all().build()?)
}

struct SocketClient(UdpSocket);

impl Connection for SocketClient {
    fn send(&mut self, packet: &[u8]) {
        _ = self.0.send(packet);
    }

    fn receive(&mut self) -> Result<Option<Bytes>, Disconnect> {
        Ok(self.0.recv(&mut [0; PACKET.len()]).ok().map(|_| Bytes::new()))
    }

    fn max_packet_size(&self) -> usize {
        PACKET.len()
    }

    fn close(&mut self, _: &Disconnect) {}
}

async fn serve_socket(socket: tokio::net::UdpSocket, tally: &Tally) {
    let (mut ticks, mut clients) = (tokio::time::interval(TICK), std::collections::HashSet::new());
    let mut buffer = [0; PACKET.len()];
    while tally.goes_on() {
        tokio::select! {
            _ = ticks.tick() => for client in &clients {
                _ = socket.try_send_to(&PACKET, *client);
            },
            Ok((_, client)) = socket.recv_from(&mut buffer) => {
                clients.insert(client);
                tally.count();
            }
        }
    }
}

pub(super) fn socket() -> Result<Host> {
    let runtime = runtime()?;
    let socket =
        runtime.block_on(async { anyhow::Ok(tokio::net::UdpSocket::from_std(bind()?)?) })?;
    let address = socket.local_addr()?;
    let dial = move || -> Result<Box<dyn Connection>> {
        let socket = bind()?;
        socket.connect(address)?;
        Ok(Box::new(SocketClient(socket)))
    };
    Host::start(IO_THREAD, Box::new(dial), move |tally| {
        runtime.block_on(serve_socket(socket, &tally))
    })
}

async fn serve_quinn(endpoint: quinn::Endpoint, tally: Arc<Tally>) {
    let mut ticks = tokio::time::interval(TICK);
    let clients = Arc::new(Mutex::new(Vec::<quinn::Connection>::new()));
    while tally.goes_on() {
        tokio::select! {
            _ = ticks.tick() => for client in clients.lock().expect("nothing panics with it").iter() {
                _ = client.send_datagram(Bytes::from_static(&PACKET));
            },
            Some(incoming) = endpoint.accept() => {
                let (clients, tally) = (Arc::clone(&clients), Arc::clone(&tally));
                tokio::spawn(async move {
                    let Ok(client) = incoming.await else { return };
                    clients.lock().expect("nothing panics with it").push(client.clone());
                    while client.read_datagram().await.is_ok() {
                        tally.count();
                    }
                });
            }
        }
    }
}

/// It has the driver's settings for acknowledgements and streams, which are cheaper than quinn's
/// defaults, and the driver's clients.
pub(super) fn quinn() -> Result<Host> {
    let identity = Identity::self_signed()?;
    let (mut tls, _) = netrole_quic::__tls_over_tcp::server(&identity)?;
    tls.alpn_protocols = vec![b"netrole".to_vec()];
    let mut acks = quinn::AckFrequencyConfig::default();
    acks.ack_eliciting_threshold(8u8.into()).max_ack_delay(Some(Duration::from_millis(60)));
    let mut transport = quinn::TransportConfig::default();
    transport
        .ack_frequency_config(Some(acks))
        .max_concurrent_bidi_streams(0u8.into())
        .max_concurrent_uni_streams(3u8.into());
    let mut config = quinn::ServerConfig::with_crypto(Arc::new(QuicServerConfig::try_from(tls)?));
    config.transport_config(Arc::new(transport));

    let (runtime, socket) = (runtime()?, bind()?);
    let dial = driver::dial_quic(socket.local_addr()?.to_string(), &identity);
    let endpoint = runtime.block_on(async {
        quinn::Endpoint::new(
            Default::default(),
            Some(config),
            socket,
            Arc::new(quinn::TokioRuntime),
        )
    })?;
    Host::start(IO_THREAD, dial, move |tally| runtime.block_on(serve_quinn(endpoint, tally)))
}
