//! A WebSocket. A binary message is a packet, and a text message is the reason for closing.

use std::time::Duration;

use futures_lite::FutureExt;
use js_sys::{Promise, Uint8Array};
use netrole::transport::{Mailbox, Path};
use netrole::{Cause, Disconnect};
use wasm_bindgen::JsValue;
use wasm_bindgen_futures::{JsFuture, spawn_local};
use web_sys::{BinaryType, MessageEvent, WebSocket};

use crate::connection::{
    MAX_MESSAGE_BYTES, as_text, await_handshake, farewell_deadline, on_page_closing, oversized,
    unreachable,
};
use crate::js::{self, Subscription};
use crate::{Error, WebConnection};

/// The same as over UDP, so that a game behaves alike on both.
const PACKET_BYTES: usize = 1200;
/// What the browser has taken cannot be dropped for being stale, so it may take only this much.
const MAX_BUFFERED_BYTES: u32 = 8 << 10;
/// No event says that the buffer has drained.
const DRAIN_INTERVAL: Duration = Duration::from_millis(5);

/// Starts to connect to a `netrole-websocket` listener, and returns at once. The URL begins with
/// `wss://`, or with `ws://` for no encryption.
///
/// ```no_run
/// let connection = netrole_web::connect_websocket("wss://example.org/play")?;
/// # Ok::<(), netrole_web::Error>(())
/// ```
///
/// # Errors
///
/// If the URL is malformed, or is `ws://` to another machine on a page from `https://`.
pub fn connect_websocket(url: &str) -> Result<WebConnection, Error> {
    let bad_url = |problem| Error::Url { url: url.to_owned(), problem };
    // A browser would take anything else for a path on the page's own server.
    if !url.starts_with("wss://") && !url.starts_with("ws://") {
        return Err(bad_url("write it like `wss://example.org/path`".to_owned()));
    }
    let socket = WebSocket::new(url).map_err(|error| bad_url(js::describe(&error)))?;
    socket.set_binary_type(BinaryType::Arraybuffer);
    let (connection, mailbox) = WebConnection::new(PACKET_BYTES);
    spawn_local(async move {
        let (Ok(reason) | Err(reason)) = run(&socket, &mailbox).await;
        _ = socket.close();
        mailbox.end(reason);
    });
    Ok(connection)
}

async fn run(socket: &WebSocket, mailbox: &Mailbox) -> Result<Disconnect, Disconnect> {
    let opened = JsFuture::from(Promise::new(&mut |resolve, reject| {
        socket.set_onopen(Some(&resolve));
        socket.set_onerror(Some(&reject));
    }));
    let closed = JsFuture::from(Promise::new(&mut |resolve, _| socket.set_onclose(Some(&resolve))));
    let inbox = mailbox.clone();
    let _messages = Subscription::new(socket, "message", move |event: MessageEvent| {
        receive(&event.data(), &inbox);
    });

    let handshake = async {
        opened.await.map(drop).map_err(|_| unreachable(format!("{} did not open", socket.url())))
    };
    await_handshake("the WebSocket", mailbox, handshake).await?;
    mailbox.set_route(Path::WebSocket, PACKET_BYTES, None);
    let leaving = socket.clone();
    let _closing = on_page_closing(move |reason| _ = leaving.send_with_str(&as_text(reason)));

    let closed = async {
        _ = closed.await;
        Disconnect::new(Cause::Transport, "the WebSocket was closed")
    };
    let reason = closed.or(send(socket, mailbox)).or(farewell_deadline(mailbox)).await;
    // The browser sends this before it closes, if the socket is still open.
    if socket.ready_state() == WebSocket::OPEN {
        _ = socket.send_with_str(&as_text(&reason));
    }
    Ok(reason)
}

fn receive(data: &JsValue, mailbox: &Mailbox) {
    if let Some(reason) = data.as_string() {
        return mailbox.end(Disconnect::from_bytes(reason.as_bytes()));
    }
    let packet = Uint8Array::new(data);
    match packet.length() as usize {
        ..=MAX_MESSAGE_BYTES => mailbox.deliver(packet.to_vec().into()),
        _ => mailbox.end(oversized()),
    }
}

/// While this waits for the buffer, the mailbox drops what goes stale.
async fn send(socket: &WebSocket, mailbox: &Mailbox) -> Disconnect {
    loop {
        match mailbox.next_packet().await {
            // A failure is followed by the socket's closing.
            Ok(packet) => _ = socket.send_with_js_u8_array(&Uint8Array::from(&packet[..])),
            Err(reason) => return reason,
        }
        while socket.buffered_amount() > MAX_BUFFERED_BYTES {
            js::sleep(DRAIN_INTERVAL).await;
        }
    }
}
