//! Shows a serde value in logs and tools.

use ciborium::Value as Cbor;
use serde::Serialize;

use super::decode::decode;
use super::meter::Limits;
use super::serializer::Serialized;
use crate::wire::Value;

/// A tree takes far more memory than most values, and a client's arguments are shown too.
const MAX_TREE_BYTES: usize = 16 << 20;

pub(super) fn show(value: &impl Serialize) -> Value {
    Serialized::new(value).map_or(Value::Nothing, |serialized| show_cbor(serialized.bytes()))
}

pub(crate) fn show_cbor(bytes: &[u8]) -> Value {
    let limits = Limits { memory: MAX_TREE_BYTES, ..Limits::WIDEST };
    decode(bytes, limits).map_or(Value::Nothing, |(tree, _)| plain(&tree))
}

fn plain(cbor: &Cbor) -> Value {
    match cbor {
        Cbor::Bool(value) => Value::Bool(*value),
        Cbor::Integer(number) => Value::integer((*number).into()),
        Cbor::Float(number) => Value::float(number),
        Cbor::Text(text) => Value::Text(text.clone()),
        Cbor::Bytes(bytes) => Value::bytes(bytes),
        Cbor::Tag(_, inner) => plain(inner),
        Cbor::Array(items) => Value::List(items.iter().map(plain).collect()),
        Cbor::Map(pairs) => {
            let name =
                |key: &Cbor| key.as_text().map_or_else(|| plain(key).to_string(), str::to_owned);
            Value::Named(pairs.iter().map(|(key, value)| (name(key), plain(value))).collect())
        }
        _ => Value::Nothing,
    }
}
