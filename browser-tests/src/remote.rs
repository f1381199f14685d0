//! Connections that are really a browser's, so that tests written for any driver can use them.

use std::collections::{HashMap, VecDeque};
use std::fs;
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::{Result, anyhow};
use browser_probe::{Command, Event, decode, encode};
use netrole::transport::{Connection, MIN_PACKET_SIZE};
use netrole::{Bytes, Disconnect};
use tiny_http::{Header, Response};
use tungstenite::WebSocket;
use tungstenite::protocol::Role;

use crate::browser::{Browser, Kind};
use crate::{until, web_folder};

const PAGE: &str =
    "<script type=module>import init from './game.js'; (await init()).main();</script>";

/// What the page has said about one number.
#[derive(Default)]
struct Inbox {
    packets: VecDeque<Bytes>,
    streamed: VecDeque<Bytes>,
    max_packet_size: Option<usize>,
    ended: Option<Disconnect>,
    transcript: Option<Vec<Vec<u8>>>,
}

type Inboxes = Mutex<HashMap<u32, Inbox>>;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("nothing panics with it")
}

/// A browser with the page of `browser-probe`.
pub struct Probe {
    commands: Mutex<WebSocket<TcpStream>>,
    inboxes: Arc<Inboxes>,
    dials: AtomicU32,
    site: Arc<tiny_http::Server>,
    _browser: Browser,
}

fn serve(site: &tiny_http::Server) -> Result<()> {
    for request in site.incoming_requests() {
        let file = |name| fs::read(web_folder().join("browser-probe").join(name));
        let (media_type, body) = match request.url() {
            "/game.js" => ("text/javascript", file("game.js")?),
            "/game_bg.wasm" => ("application/wasm", file("game_bg.wasm")?),
            _ => ("text/html", PAGE.into()),
        };
        let header = Header::from_bytes("Content-Type", media_type).expect("both are ASCII");
        request.respond(Response::from_data(body).with_header(header))?;
    }
    Ok(())
}

fn read_events(mut socket: WebSocket<TcpStream>, inboxes: &Inboxes) {
    while let Ok(tungstenite::Message::Binary(message)) = socket.read() {
        let mut inboxes = lock(inboxes);
        for (id, event) in decode(&message) {
            let inbox = inboxes.entry(id).or_default();
            match event {
                Event::Packet(packet) => inbox.packets.push_back(packet.into_vec().into()),
                Event::Streamed(piece) => inbox.streamed.push_back(piece.into_vec().into()),
                Event::MaxPacketSize(size) => inbox.max_packet_size = Some(size),
                Event::Ended(reason) => inbox.ended = Some(Disconnect::from_bytes(&reason)),
                Event::Transcript(packets) => {
                    inbox.transcript =
                        Some(packets.into_iter().map(|packet| packet.into_vec()).collect());
                }
            }
        }
    }
}

impl Probe {
    pub fn open(kind: Kind) -> Result<Arc<Self>> {
        let site =
            Arc::new(tiny_http::Server::http("127.0.0.1:0").map_err(|error| anyhow!(error))?);
        let serving = Arc::clone(&site);
        std::thread::spawn(move || {
            serve(&serving).inspect_err(|error| eprintln!("the probe: {error}"))
        });
        let control = TcpListener::bind("127.0.0.1:0")?;
        control.set_nonblocking(true)?;
        let url = format!("http://{}/?ws://{}", site.server_addr(), control.local_addr()?);
        let browser = Browser::open(kind, &url)?;

        let (tcp, _) = until("the probe's page", || Ok(control.accept().ok()))?;
        tcp.set_nonblocking(false)?;
        tcp.set_nodelay(true)?;
        let events = tungstenite::accept(tcp.try_clone()?)?;
        let inboxes = Arc::new(Inboxes::default());
        let filled = Arc::clone(&inboxes);
        std::thread::spawn(move || read_events(events, &filled));
        let commands = Mutex::new(WebSocket::from_raw_socket(tcp, Role::Server, None));
        Ok(Arc::new(Self { commands, inboxes, dials: AtomicU32::new(0), site, _browser: browser }))
    }

    /// A failure shows as a test that waits in vain.
    fn send(&self, batch: &[(u32, Command)]) {
        _ = lock(&self.commands).send(encode(batch).into());
    }

    fn inbox<T>(&self, id: u32, read: impl FnOnce(&mut Inbox) -> T) -> T {
        read(lock(&self.inboxes).entry(id).or_default())
    }

    /// By WebTransport if there are fingerprints, and else by WebSocket.
    pub fn dial(self: &Arc<Self>, url: &str, fingerprints: Option<String>) -> Remote {
        let id = self.dials.fetch_add(1, Ordering::Relaxed);
        self.send(&[(id, Command::Dial(url.to_owned(), fingerprints))]);
        Remote { probe: Arc::clone(self), id, unflushed: Vec::new() }
    }

    /// Starts a Bevy client in the page, which dials as [`Self::dial`] does.
    pub fn walk(&self, url: &str, fingerprints: Option<String>) {
        self.send(&[(0, Command::Walk(url.to_owned(), fingerprints))]);
    }

    pub fn transcript(&self, seed: u32) -> Result<Vec<Vec<u8>>> {
        self.send(&[(seed, Command::Play)]);
        until("the seeded game", || Ok(self.inbox(seed, |inbox| inbox.transcript.take())))
    }
}

impl Drop for Probe {
    fn drop(&mut self) {
        self.site.unblock();
    }
}

/// Passes each call on to a `WebConnection`, and adds no rule of its own.
pub struct Remote {
    probe: Arc<Probe>,
    id: u32,
    unflushed: Vec<(u32, Command)>,
}

impl Remote {
    fn send_batch(&mut self, last: Command) {
        self.unflushed.push((self.id, last));
        self.probe.send(&std::mem::take(&mut self.unflushed));
    }
}

impl Connection for Remote {
    fn send(&mut self, packet: &[u8]) {
        self.unflushed.push((self.id, Command::Send(packet.to_vec().into())));
    }

    fn flush(&mut self) {
        self.send_batch(Command::Flush);
    }

    fn receive(&mut self) -> Result<Option<Bytes>, Disconnect> {
        self.probe.inbox(self.id, |inbox| match (inbox.packets.pop_front(), &inbox.ended) {
            (None, Some(reason)) => Err(reason.clone()),
            (packet, _) => Ok(packet),
        })
    }

    fn max_packet_size(&self) -> usize {
        self.probe.inbox(self.id, |inbox| inbox.max_packet_size.unwrap_or(MIN_PACKET_SIZE))
    }

    fn close(&mut self, reason: &Disconnect) {
        self.send_batch(Command::Close(reason.to_bytes().into()));
    }

    fn receive_from_stream(&mut self) -> Option<Bytes> {
        self.probe.inbox(self.id, |inbox| inbox.streamed.pop_front())
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        self.send_batch(Command::Drop);
    }
}
