//! The browser's WebTransport. web-sys has it only behind a flag that every user would have to set.

use js_sys::{Promise, Uint8Array};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{ReadableStream, ReadableStreamDefaultReader, WritableStream};

use crate::js;

#[wasm_bindgen]
extern "C" {
    #[derive(Clone)]
    pub(super) type WebTransport;

    #[wasm_bindgen(constructor, catch)]
    pub(super) fn new(url: &str, options: &JsValue) -> Result<WebTransport, JsValue>;
    #[wasm_bindgen(method, getter)]
    pub(super) fn ready(this: &WebTransport) -> Promise;
    #[wasm_bindgen(method, getter)]
    pub(super) fn closed(this: &WebTransport) -> Promise;
    #[wasm_bindgen(method, getter)]
    pub(super) fn datagrams(this: &WebTransport) -> Datagrams;
    #[wasm_bindgen(method, getter = incomingUnidirectionalStreams)]
    pub(super) fn incoming_streams(this: &WebTransport) -> ReadableStream;
    #[wasm_bindgen(method, js_name = createUnidirectionalStream)]
    pub(super) fn create_stream(this: &WebTransport) -> Promise;
    #[wasm_bindgen(method, catch)]
    pub(super) fn close(this: &WebTransport, info: &JsValue) -> Result<(), JsValue>;

    pub(super) type Datagrams;

    #[wasm_bindgen(method, getter)]
    pub(super) fn readable(this: &Datagrams) -> ReadableStream;
    /// The standard has replaced it with `createWritable`, and browsers have either.
    #[wasm_bindgen(method, getter)]
    pub(super) fn writable(this: &Datagrams) -> Option<WritableStream>;
    #[wasm_bindgen(method, catch, js_name = createWritable)]
    pub(super) fn create_writable(this: &Datagrams) -> Result<WritableStream, JsValue>;
    #[wasm_bindgen(method, getter = maxDatagramSize)]
    pub(super) fn max_size(this: &Datagrams) -> u32;
}

pub(super) struct Reader(ReadableStreamDefaultReader);

impl Reader {
    pub(super) fn new(stream: &ReadableStream) -> Self {
        Self(stream.get_reader().unchecked_into())
    }

    /// `None` at the end.
    pub(super) async fn next<T: JsCast>(&self) -> Result<Option<T>, JsValue> {
        let result = JsFuture::from(self.0.read()).await?;
        Ok(js::get(&result, "done").is_falsy().then(|| js::get(&result, "value").unchecked_into()))
    }

    pub(super) async fn next_bytes(&self) -> Result<Option<Vec<u8>>, JsValue> {
        Ok(self.next::<Uint8Array>().await?.map(|bytes| bytes.to_vec()))
    }
}
