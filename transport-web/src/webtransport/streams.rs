//! What travels on streams. The first byte of each says what it is.

use std::future::pending;

use futures_lite::FutureExt;
use js_sys::Uint8Array;
use netrole::transport::Mailbox;
use netrole::{Bytes, Cause, Disconnect};
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::{JsFuture, spawn_local};
use web_sys::WritableStream;

use super::bindings::{Reader, WebTransport};
use crate::connection::{MAX_MESSAGE_BYTES, oversized};

const REASON: u8 = 0;
const FILES: u8 = 2;

/// A close may be lost, so the reason first goes on a stream. The server closes when it has that.
pub(super) async fn send_reason(
    transport: &WebTransport,
    reason: &Disconnect,
) -> Result<(), JsValue> {
    let stream: WritableStream = JsFuture::from(transport.create_stream()).await?.unchecked_into();
    let message = [&[REASON], &reason.to_bytes()[..]].concat();
    let writer = stream.get_writer()?;
    JsFuture::from(writer.write_with_chunk(&Uint8Array::from(&message[..]))).await?;
    JsFuture::from(writer.close()).await.map(drop)
}

/// Reads the server's streams until one has its reason for closing.
pub(super) async fn receive(transport: &WebTransport, mailbox: &Mailbox) -> Disconnect {
    let streams = Reader::new(&transport.incoming_streams());
    while let Ok(Some(stream)) = streams.next().await {
        let reader = Reader::new(&stream);
        let Ok(Some(start)) = reader.next_bytes().await else { continue };
        match start.split_first() {
            Some((&REASON, start)) => {
                if let Ok(reason) = read_reason(&reader, start.to_vec()).await {
                    return reason;
                }
            }
            Some((&FILES, start)) => {
                spawn_local(read_files(reader, start.to_vec(), mailbox.clone()))
            }
            _ => return Disconnect::new(Cause::Malformed, "an unknown kind of stream"),
        }
    }
    pending().await
}

async fn read_reason(reader: &Reader, mut bytes: Vec<u8>) -> Result<Disconnect, JsValue> {
    while bytes.len() <= MAX_MESSAGE_BYTES {
        match reader.next_bytes().await? {
            Some(more) => bytes.extend(more),
            None => return Ok(Disconnect::from_bytes(&bytes)),
        }
    }
    Ok(oversized())
}

async fn read_files(reader: Reader, start: Vec<u8>, mailbox: Mailbox) {
    let read = async {
        let mut next = Some(start);
        while let Some(piece) = next {
            mailbox.deliver_streamed(Bytes::from(piece)).await;
            next = reader.next_bytes().await.ok().flatten();
        }
    };
    read.or(async { drop(mailbox.ended().await) }).await;
}
