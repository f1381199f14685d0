//! Any serde type, as CBOR.
//!
//! CBOR describes itself, so untagged enums and skipped fields work, and its decoder limits
//! recursion, which the more compact formats do not.

use bytes::Bytes;
use ciborium::Value as Cbor;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::text::capture_bytes;
use crate::wire::shared::Shared;
use crate::wire::value::MAX_DEPTH;
use crate::wire::{
    BitReader, BitWriter, Capture, Exact, Malformed, Past, Rule, Shape, Unsendable, Value, Wire,
    short_type_name,
};

const UNDECODABLE: Malformed = Malformed("a serde value does not decode");

/// The encoding of a field marked `serde`.
#[derive(Clone, Copy, Debug)]
pub struct Serde;

fn as_bytes(rule: Rule<Serde>) -> Rule<Exact> {
    Rule::new(Exact).max_len(rule.max_len)
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, ciborium::de::Error<std::io::Error>> {
    ciborium::de::from_reader_with_recursion_limit(bytes, MAX_DEPTH as usize)
}

fn is_finite(value: &Cbor) -> bool {
    match value {
        // Any float may be on its way into an `f32`.
        Cbor::Float(float) => (*float as f32).is_finite(),
        Cbor::Tag(_, value) => is_finite(value),
        Cbor::Array(values) => values.iter().all(is_finite),
        Cbor::Map(pairs) => pairs.iter().all(|(key, value)| is_finite(key) && is_finite(value)),
        _ => true,
    }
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

/// Holds a client's value to the same rules as any other of its values.
fn scrutinise(bytes: Shared<[u8]>, reader: &BitReader) -> Result<Shared<[u8]>, Malformed> {
    if !reader.needs_finite {
        return Ok(bytes);
    }
    match ciborium::de::from_reader_with_recursion_limit(&*bytes, reader.depth_left as usize) {
        Ok(value) if is_finite(&value) => Ok(bytes),
        Ok(_) => Err(Malformed::NOT_FINITE),
        Err(ciborium::de::Error::RecursionLimitExceeded) => Err(Malformed::TOO_DEEP),
        Err(_) => Err(UNDECODABLE),
    }
}

impl<T: Serialize + DeserializeOwned + 'static> Wire<Serde> for T {
    type Repr = Shared<[u8]>;

    fn show(_: Rule<Serde>, value: &Self) -> Value {
        Cbor::serialized(value).map_or(Value::Nothing, |cbor| plain(&cbor))
    }

    fn describe(rule: Rule<Serde>, shape: &mut Shape) {
        shape.push(format_args!("serde {} max_len {}", short_type_name::<T>(), rule.max_len));
    }

    fn capture(rule: Rule<Serde>, value: &Self, capture: &mut Capture) -> Self::Repr {
        let mut bytes = Vec::new();
        if let Err(error) = ciborium::into_writer(value, &mut bytes) {
            capture.refuse(Unsendable::Serde(error.to_string()));
        } else if let Err(error) = decode::<T>(&bytes) {
            // Found here it is one field's problem; found by the peer it would end the connection.
            capture.refuse(Unsendable::Serde(error.to_string()));
        }
        capture.has_non_finite |= decode(&bytes).is_ok_and(|value| !is_finite(&value));
        capture_bytes(&bytes, rule.max_len, capture)
    }

    fn matches(_: Rule<Serde>, value: &Self, repr: &Self::Repr) -> bool {
        let mut bytes = Vec::with_capacity(repr.len());
        ciborium::into_writer(value, &mut bytes).is_ok() && *bytes == **repr
    }

    fn restore(_: Rule<Serde>, repr: &Self::Repr) -> Result<Self, Malformed> {
        decode(repr).map_err(|_| UNDECODABLE)
    }

    fn write(rule: Rule<Serde>, repr: &Self::Repr, writer: &mut BitWriter) {
        Bytes::write(as_bytes(rule), repr, writer);
    }

    fn read(rule: Rule<Serde>, reader: &mut BitReader) -> Result<Self::Repr, Malformed> {
        scrutinise(Bytes::read(as_bytes(rule), reader)?, reader)
    }

    fn write_delta(
        rule: Rule<Serde>,
        repr: &Self::Repr,
        past: Past<Self::Repr>,
        writer: &mut BitWriter,
    ) {
        Bytes::write_delta(as_bytes(rule), repr, past, writer);
    }

    fn read_delta(
        rule: Rule<Serde>,
        past: Past<Self::Repr>,
        reader: &mut BitReader,
    ) -> Result<Self::Repr, Malformed> {
        scrutinise(Bytes::read_delta(as_bytes(rule), past, reader)?, reader)
    }
}
