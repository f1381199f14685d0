//! Shows a saved value without its type, as logs and tools show one that was sent.

use super::{Names, Saved, as_record, tag};
use crate::wire::{Value, show_cbor, show_parts};

/// `show_id` gives the text of an actor's id.
pub(crate) fn show_saved(saved: &Saved, names: &[Names], show_id: &dyn Fn(u64) -> String) -> Value {
    let show = |saved| show_saved(saved, names, show_id);
    if let Some((record, members)) = as_record(saved, names) {
        let parts = record.members.iter().map(String::as_str).zip(members.iter().map(show));
        return show_parts(&record.variant, parts.collect());
    }
    match saved {
        Saved::Bool(value) => Value::Bool(*value),
        Saved::Integer(number) => Value::integer((*number).into()),
        // CBOR's reader does not say which width a float had.
        Saved::Float(number) if f64::from(*number as f32) == *number => {
            Value::float(*number as f32)
        }
        Saved::Float(number) => Value::float(number),
        Saved::Text(text) => Value::Text(text.clone()),
        Saved::Bytes(bytes) => Value::bytes(bytes),
        Saved::Array(elements) => Value::List(elements.iter().map(show).collect()),
        Saved::Tag(tag, inner) => match (*tag, show(inner)) {
            (tag::OK, value) => show_parts("Ok", vec![("", value)]),
            (tag::ERR, value) => show_parts("Err", vec![("", value)]),
            (tag::ACTOR, Value::Unsigned(number)) => Value::Text(show_id(number)),
            (tag::CLIENT, Value::Unsigned(number)) => Value::Text(format!("client {number}")),
            (tag::TIMER, Value::Unsigned(number)) => Value::Text(format!("timer {number}")),
            (tag::SERDE, value) => inner.as_bytes().map_or(value, |bytes| show_cbor(bytes)),
            (_, value) => value,
        },
        _ => Value::Nothing,
    }
}
