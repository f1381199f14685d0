//! Takes commands from the WebSocket that the page's query names, and reports events on it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use browser_probe::{Command, Event, decode, encode, seeded, walkers};
use js_sys::Uint8Array;
use netrole::Disconnect;
use netrole::transport::Connection;
use netrole_web::{Trust, WebConnection, connect_websocket, connect_webtransport};
use serde_bytes::ByteBuf;
use wasm_bindgen::prelude::*;
use web_sys::{BinaryType, MessageEvent, WebSocket};

struct Probed {
    connection: WebConnection,
    max_packet_size: usize,
    has_ended: bool,
}

#[derive(Default)]
struct Probe {
    connections: BTreeMap<u32, Probed>,
    events: Vec<(u32, Event)>,
}

fn dial(url: &str, fingerprints: Option<String>) -> WebConnection {
    let connection = match fingerprints {
        Some(pins) => pins.parse().and_then(|pins| connect_webtransport(url, Trust::Pinned(pins))),
        None => connect_websocket(url),
    };
    connection.expect("the test gives good URLs")
}

impl Probe {
    fn obey(&mut self, id: u32, command: Command) {
        match (command, self.connections.get_mut(&id).map(|probed| &mut probed.connection)) {
            (Command::Dial(url, fingerprints), _) => {
                let connection = dial(&url, fingerprints);
                self.connections
                    .insert(id, Probed { connection, max_packet_size: 0, has_ended: false });
            }
            (Command::Send(packet), Some(connection)) => connection.send(&packet),
            (Command::Flush, Some(connection)) => connection.flush(),
            (Command::Close(reason), Some(connection)) => {
                connection.close(&Disconnect::from_bytes(&reason))
            }
            (Command::Drop, _) => _ = self.connections.remove(&id),
            (Command::Play, _) => {
                let packets = seeded::transcript(id).into_iter().map(ByteBuf::from);
                self.events.push((id, Event::Transcript(packets.collect())));
            }
            (Command::Walk(url, fingerprints), _) => walkers::join(dial(&url, fingerprints)),
            (command, None) => panic!("{command:?} for no connection"),
        }
    }

    fn poll(&mut self) {
        for (id, probed) in self.connections.iter_mut().filter(|(_, probed)| !probed.has_ended) {
            let mut report = |event| self.events.push((*id, event));
            while let Some(piece) = probed.connection.receive_from_stream() {
                report(Event::Streamed(piece.to_vec().into()));
            }
            while !probed.has_ended {
                match probed.connection.receive() {
                    Ok(Some(packet)) => report(Event::Packet(packet.to_vec().into())),
                    Ok(None) => break,
                    Err(reason) => {
                        report(Event::Ended(reason.to_bytes().into()));
                        probed.has_ended = true;
                    }
                }
            }
            let size = probed.connection.max_packet_size();
            if std::mem::replace(&mut probed.max_packet_size, size) != size {
                report(Event::MaxPacketSize(size));
            }
        }
    }
}

pub fn run() {
    let window = web_sys::window().expect("it runs in a page");
    let query = window.location().search().expect("a page has an address");
    let socket = WebSocket::new(query.trim_start_matches('?')).expect("the query is a URL");
    socket.set_binary_type(BinaryType::Arraybuffer);
    let probe = Rc::new(RefCell::new(Probe::default()));

    let steered = Rc::clone(&probe);
    let obey = Closure::<dyn Fn(MessageEvent)>::new(move |message: MessageEvent| {
        for (id, command) in decode(&Uint8Array::new(&message.data()).to_vec()) {
            steered.borrow_mut().obey(id, command);
        }
    });
    socket.set_onmessage(Some(obey.into_js_value().unchecked_ref()));

    let report = Closure::<dyn Fn()>::new(move || {
        let mut probe = probe.borrow_mut();
        probe.poll();
        if !probe.events.is_empty() {
            _ = socket.send_with_u8_array(&encode(&std::mem::take(&mut probe.events)));
        }
    });
    window
        .set_interval_with_callback_and_timeout_and_arguments_0(
            report.into_js_value().unchecked_ref(),
            4,
        )
        .expect("a page has timers");
}
