//! WebTransport. Packets are datagrams, and the reason for closing and files come on streams, as
//! over native QUIC.

mod bindings;
mod streams;

use std::future::pending;

use futures_lite::FutureExt;
use js_sys::{Array, Uint8Array};
use netrole::transport::{Mailbox, Path};
use netrole::{Cause, Disconnect};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::{JsFuture, spawn_local};

use crate::connection::{
    as_text, await_handshake, farewell_deadline, on_page_closing, unreachable,
};
use crate::{Error, Trust, WebConnection, js};
use bindings::{Datagrams, Reader, WebTransport};

/// The least that a browser offers.
const SAFE_PACKET_BYTES: usize = 1024;
/// The code of a close whose text is a netrole reason.
const WITH_REASON: u32 = 1;
/// Chromium keeps one unread datagram unless it is told otherwise, and drops the rest.
const INCOMING_DATAGRAMS: u32 = 1024;
const OUTGOING_DATAGRAMS: u32 = 32;
const OUTGOING_MAX_AGE_MS: u32 = 100;

/// Starts to connect to a `netrole-quic` listener that has the feature `webtransport`, and returns
/// at once. In a browser without WebTransport the connection ends with [`Cause::Unreachable`], so
/// that a [`Fallback`](netrole::transport::Fallback) goes on.
///
/// ```no_run
/// use netrole_web::{Trust, connect_webtransport};
///
/// let connection = connect_webtransport("https://example.org:7777", Trust::SystemRoots)?;
/// # Ok::<(), netrole_web::Error>(())
/// ```
///
/// # Errors
///
/// If the URL is malformed, or does not begin with `https://`.
pub fn connect_webtransport(url: &str, trust: Trust) -> Result<WebConnection, Error> {
    let bad_url = |problem| Error::Url { url: url.to_owned(), problem };
    if !url.starts_with("https://") {
        return Err(bad_url("write it like `https://example.org:7777`".to_owned()));
    }
    let (connection, mailbox) = WebConnection::new(SAFE_PACKET_BYTES);
    if js::get(&js_sys::global(), "WebTransport").is_undefined() {
        mailbox.end(unreachable("this browser has no WebTransport, or the page is not from HTTPS"));
        return Ok(connection);
    }
    let transport =
        WebTransport::new(url, &options(&trust)).map_err(|error| bad_url(js::describe(&error)))?;
    let url = url.to_owned();
    spawn_local(async move {
        let (Ok(reason) | Err(reason)) = run(&transport, &url, &mailbox).await;
        close(&transport, &reason);
        mailbox.end(reason);
    });
    Ok(connection)
}

fn options(trust: &Trust) -> JsValue {
    let options = js::object([("congestionControl", "low-latency".into())]);
    if let Trust::Pinned(fingerprints) = trust {
        let hashes = fingerprints.hashes().iter().map(|hash| {
            js::object([
                ("algorithm", "sha-256".into()),
                ("value", Uint8Array::from(&hash[..]).into()),
            ])
        });
        js::set(&options, "serverCertificateHashes", hashes.collect::<Array>());
    }
    options
}

fn close(transport: &WebTransport, reason: &Disconnect) {
    let info = js::object([("closeCode", WITH_REASON.into()), ("reason", as_text(reason).into())]);
    _ = transport.close(&info);
}

fn explain_close(outcome: Result<JsValue, JsValue>) -> Disconnect {
    match outcome {
        Ok(info) if js::get(&info, "closeCode") == WITH_REASON => Disconnect::from_bytes(
            js::get(&info, "reason").as_string().unwrap_or_default().as_bytes(),
        ),
        Ok(_) => Disconnect::new(Cause::Transport, "the session was closed"),
        Err(error) => Disconnect::new(Cause::Transport, js::describe(&error)),
    }
}

async fn run(
    transport: &WebTransport,
    url: &str,
    mailbox: &Mailbox,
) -> Result<Disconnect, Disconnect> {
    let (ready, closed) = (JsFuture::from(transport.ready()), JsFuture::from(transport.closed()));
    let datagrams = transport.datagrams();
    // The standard has renamed the first of each pair to the second.
    for key in ["incomingHighWaterMark", "incomingMaxBufferedDatagrams"] {
        js::set(&datagrams, key, INCOMING_DATAGRAMS);
    }
    for key in ["outgoingHighWaterMark", "outgoingMaxBufferedDatagrams"] {
        js::set(&datagrams, key, OUTGOING_DATAGRAMS);
    }
    js::set(&datagrams, "outgoingMaxAge", OUTGOING_MAX_AGE_MS);

    let failure = |error| {
        unreachable(format!("WebTransport to {url} did not open ({})", js::describe(&error)))
    };
    await_handshake("WebTransport", mailbox, async { ready.await.map(drop).map_err(failure) })
        .await?;
    let leaving = transport.clone();
    let _closing = on_page_closing(move |reason| close(&leaving, reason));

    // Each of these fails only as the session closes, which says why.
    let receive = async {
        let reader = Reader::new(&datagrams.readable());
        while let Ok(Some(packet)) = reader.next_bytes().await {
            mailbox.deliver(packet.into());
        }
        pending().await
    };
    let send = async {
        if let Ok(reason) = send(&datagrams, mailbox).await {
            _ = streams::send_reason(transport, &reason).await;
        }
        pending().await
    };
    let ending = streams::receive(transport, mailbox).or(async { explain_close(closed.await) });
    Ok(receive.or(send).or(ending).or(farewell_deadline(mailbox)).await)
}

/// Sends until the connection has ended.
async fn send(datagrams: &Datagrams, mailbox: &Mailbox) -> Result<Disconnect, JsValue> {
    let writer =
        datagrams.writable().map_or_else(|| datagrams.create_writable(), Ok)?.get_writer()?;
    loop {
        // Firefox finds a larger size after a while, and says nothing.
        mailbox.set_route(Path::WebTransport, datagrams.max_size() as usize, None);
        match mailbox.next_packet().await {
            Ok(packet) => js::ignore(writer.write_with_chunk(&Uint8Array::from(&packet[..]))),
            Err(reason) => return Ok(reason),
        }
        if writer.desired_size()?.is_none_or(|room| room <= 0.0) {
            JsFuture::from(writer.ready()).await?;
        }
    }
}
