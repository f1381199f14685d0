//! A UDP relay on loopback for one client, which delays, drops and throttles below QUIC.

use std::net::{SocketAddr, UdpSocket};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::rng::Rng;

/// IPv4's and UDP's.
const HEADER_BYTES: u64 = 28;
/// As deep as a mobile network's, so that a sender that does not slow down is found out.
const MAX_QUEUE_TIME: Duration = Duration::from_secs(5);
const STOP_CHECK: Duration = Duration::from_millis(20);

/// One direction. Its bytes are those on the wire, with headers.
#[derive(Clone, Copy, Default)]
pub struct Way {
    pub delay: Duration,
    pub loss: f32,
    pub bytes_per_second: Option<u32>,
    pub bytes: u64,
    pub packets: u64,
}

struct Shared {
    down: Mutex<Way>,
    up: Mutex<Way>,
    server: SocketAddr,
    client: OnceLock<SocketAddr>,
    is_over: AtomicBool,
}

pub struct Relay {
    pub address: SocketAddr,
    shared: Arc<Shared>,
    threads: Vec<JoinHandle<()>>,
}

type Datagram = (Instant, SocketAddr, Vec<u8>);

impl Relay {
    pub fn new(server: SocketAddr, both_ways: Way) -> Result<Self> {
        let socket = Arc::new(UdpSocket::bind("127.0.0.1:0")?);
        // So that the relay loses only what it means to.
        socket2::SockRef::from(&*socket).set_recv_buffer_size(4 << 20)?;
        socket.set_read_timeout(Some(STOP_CHECK))?;
        let shared = Arc::new(Shared {
            down: Mutex::new(both_ways),
            up: Mutex::new(both_ways),
            server,
            client: OnceLock::new(),
            is_over: AtomicBool::new(false),
        });
        let mut relay = Self {
            address: socket.local_addr()?,
            shared: Arc::clone(&shared),
            threads: Vec::new(),
        };
        let queues = [(); 2].map(|()| {
            let ((queue, datagrams), socket, shared) =
                (mpsc::channel(), Arc::clone(&socket), Arc::clone(&shared));
            relay.threads.push(thread::spawn(move || shared.deliver(&socket, &datagrams)));
            queue
        });
        relay.threads.push(thread::spawn(move || shared.collect(&socket, &queues)));
        Ok(relay)
    }

    /// From the server.
    pub fn down(&self) -> std::sync::MutexGuard<'_, Way> {
        self.shared.down.lock().expect("nothing panics with it")
    }

    pub fn up(&self) -> std::sync::MutexGuard<'_, Way> {
        self.shared.up.lock().expect("nothing panics with it")
    }
}

impl Shared {
    fn collect(&self, socket: &UdpSocket, queues: &[mpsc::Sender<Datagram>; 2]) {
        let (mut buffer, mut rng, mut busy_until) = ([0; 2048], Rng::new(1), [Instant::now(); 2]);
        while !self.is_over.load(Ordering::Relaxed) {
            let Ok((length, from)) = socket.recv_from(&mut buffer) else { continue };
            let client = *self.client.get_or_init(|| from);
            let (side, way, to) = if from == self.server {
                (0, &self.down, client)
            } else {
                (1, &self.up, self.server)
            };
            let (mut way, now, bytes) = (
                way.lock().expect("nothing panics with it"),
                Instant::now(),
                length as u64 + HEADER_BYTES,
            );
            way.bytes += bytes;
            way.packets += 1;
            if rng.fraction() >= way.loss && busy_until[side] < now + MAX_QUEUE_TIME {
                let on_the_wire = way
                    .bytes_per_second
                    .map_or(Duration::ZERO, |rate| Duration::from_secs(bytes) / rate);
                busy_until[side] = busy_until[side].max(now) + on_the_wire;
                _ = queues[side].send((
                    busy_until[side] + way.delay,
                    to,
                    buffer[..length].to_vec(),
                ));
            }
        }
    }

    fn deliver(&self, socket: &UdpSocket, datagrams: &mpsc::Receiver<Datagram>) {
        for (due, to, bytes) in
            datagrams.iter().take_while(|_| !self.is_over.load(Ordering::Relaxed))
        {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            // A failure is one more loss.
            _ = socket.send_to(&bytes, to);
        }
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.shared.is_over.store(true, Ordering::Relaxed);
        self.threads.drain(..).for_each(|thread| _ = thread.join());
    }
}
