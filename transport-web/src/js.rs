//! Small bridges to JavaScript, which work in a page and in a worker.

use std::time::Duration;

use js_sys::{Function, Object, Promise, Reflect};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::EventTarget;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_name = setTimeout)]
    fn set_timeout(callback: &Function, milliseconds: f64);
}

pub(crate) async fn sleep(time: Duration) {
    let mut start = |resolve, _| set_timeout(&resolve, time.as_secs_f64() * 1000.0);
    _ = JsFuture::from(Promise::new(&mut start)).await;
}

/// Keeps a rejection out of the console.
pub(crate) fn ignore(promise: Promise) {
    drop(JsFuture::from(promise));
}

/// `undefined` if there is no such property.
pub(crate) fn get(object: &JsValue, key: &str) -> JsValue {
    Reflect::get(object, &key.into()).unwrap_or_default()
}

/// A property that a browser does not know does no harm.
pub(crate) fn set(object: &JsValue, key: &str, value: impl Into<JsValue>) {
    _ = Reflect::set(object, &key.into(), &value.into());
}

pub(crate) fn object<const N: usize>(entries: [(&str, JsValue); N]) -> JsValue {
    let object = Object::new().into();
    for (key, value) in entries {
        set(&object, key, value);
    }
    object
}

/// The text of what was thrown.
pub(crate) fn describe(error: &JsValue) -> String {
    get(error, "message").as_string().unwrap_or_else(|| format!("{error:?}"))
}

/// Calls a handler for each event of one kind, until it is dropped.
pub(crate) struct Subscription {
    target: EventTarget,
    kind: &'static str,
    handler: Closure<dyn FnMut(JsValue)>,
}

impl Subscription {
    pub(crate) fn new<E: JsCast>(
        target: &EventTarget,
        kind: &'static str,
        mut handler: impl FnMut(E) + 'static,
    ) -> Self {
        let handler = Closure::new(move |event: JsValue| handler(event.unchecked_into()));
        _ = target.add_event_listener_with_callback(kind, handler.as_ref().unchecked_ref());
        Self { target: target.clone(), kind, handler }
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let handler = self.handler.as_ref().unchecked_ref();
        _ = self.target.remove_event_listener_with_callback(self.kind, handler);
    }
}
