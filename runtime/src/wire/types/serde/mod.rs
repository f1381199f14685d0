//! Any serde type, as CBOR.
//!
//! CBOR describes itself, so untagged enums and skipped fields work, and its decoder limits
//! recursion, which the more compact formats do not.

mod decode;
mod deserializer;
mod meter;
mod nulls;
mod saved;
mod serializer;
mod show;
mod type_names;

use bytes::Bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) use self::show::show_cbor;

use self::decode::{DecodeError, decode};
use self::meter::{Limits, Usage};
use self::serializer::Serialized;
use super::text::capture_bytes;
use crate::wire::shared::Shared;
use crate::wire::{
    BitReader, BitWriter, Capture, Exact, Loader, Malformed, Mismatch, Past, Rule, Saved, Saver,
    Shape, Unsendable, Value, Wire, short_type_name,
};

/// The encoding of a field marked `serde`.
#[derive(Clone, Copy, Debug)]
pub struct Serde;

/// A captured serde value.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Encoded {
    bytes: Shared<[u8]>,
    /// The memory that decoding the bytes takes.
    memory: usize,
}

impl crate::wire::Repr for Encoded {}

fn as_bytes(rule: Rule<Serde>) -> Rule<Exact> {
    Rule::new(Exact).max_len(rule.max_len)
}

/// Picks the bytes to send, and decodes them as the peer will. Found here, a problem is one
/// field's; found by the peer, it would end the connection.
fn rehearse<T: Serialize + DeserializeOwned>(
    serialized: &Serialized,
) -> (&[u8], Result<Usage, DecodeError>) {
    let usage_of = |bytes| decode::<T>(bytes, Limits::WIDEST).map(|(_, usage)| usage);
    let Some(plain) = serialized.without_prefix() else {
        return (serialized.bytes(), usage_of(serialized.bytes()));
    };
    // A type may have its own way to read a null as `Some(None)`, which the prefix would upset.
    if let Ok((value, usage)) = decode::<T>(plain, Limits::WIDEST)
        && Serialized::new(&value).is_ok_and(|again| again == *serialized)
    {
        return (plain, Ok(usage));
    }
    match usage_of(serialized.bytes()) {
        Err(DecodeError::Invalid(_)) => (plain, usage_of(plain)),
        usage => (serialized.bytes(), usage),
    }
}

/// Holds a peer's value to the reader's limits, so that restoring it later is safe. `credit` is
/// memory that the value frees by replacing another.
fn verify<T: DeserializeOwned>(
    bytes: Shared<[u8]>,
    credit: usize,
    reader: &mut BitReader,
) -> Result<Encoded, Malformed> {
    let mut limits = Limits::WIDEST;
    limits.memory = limits.memory.min(reader.allowance_bytes() + credit);
    if reader.is_from_client {
        limits.depth = reader.depth_left;
        limits.len = reader.max_len as usize;
    }
    let (_, usage) = decode::<T>(&bytes, limits).map_err(DecodeError::into_malformed)?;
    if reader.needs_finite && usage.has_non_finite {
        return Err(Malformed::NOT_FINITE);
    }
    reader.charge(usage.memory.saturating_sub(credit))?;
    Ok(Encoded { bytes, memory: usage.memory })
}

impl<T: Serialize + DeserializeOwned + 'static> Wire<Serde> for T {
    type Repr = Encoded;

    fn show(_: Rule<Serde>, value: &Self) -> Value {
        show::show(value)
    }

    fn write_saved(_: Rule<Serde>, value: &Self, saver: &mut Saver) {
        saved::save(value, saver);
    }

    fn read_saved(_: Rule<Serde>, saved: &Saved, loader: &mut Loader) -> Result<Self, Mismatch> {
        saved::load(saved, loader)
    }

    fn describe(rule: Rule<Serde>, shape: &mut Shape) {
        shape.scalar(format_args!("serde {} max_len {}", short_type_name::<T>(), rule.max_len));
    }

    fn capture(rule: Rule<Serde>, value: &Self, capture: &mut Capture) -> Encoded {
        let serialize = if capture.is_default { Serialized::of_default } else { Serialized::new };
        let serialized = match serialize(value) {
            Ok(serialized) => serialized,
            Err(error) => {
                capture.refuse(Unsendable::Serde(error.to_string()));
                return Encoded { bytes: Shared::new([]), memory: 0 };
            }
        };
        let (bytes, usage) = rehearse::<T>(&serialized);
        let bytes = capture_bytes(bytes, rule.max_len, capture);
        let usage = usage.unwrap_or_else(|error| {
            capture.refuse(error.into_unsendable());
            Usage::default()
        });
        capture.has_non_finite |= usage.has_non_finite;
        capture.check_depth(usage.depth);
        capture.charge_serde(usage.memory);
        Encoded { bytes, memory: usage.memory }
    }

    fn matches(_: Rule<Serde>, value: &Self, repr: &Encoded) -> bool {
        let Ok(serialized) = Serialized::new(value) else { return false };
        let old = &*repr.bytes;
        serialized.bytes() == old
            || serialized.without_prefix() == Some(old) && rehearse::<T>(&serialized).0 == old
    }

    fn restore(_: Rule<Serde>, repr: &Encoded) -> Result<Self, Malformed> {
        let (value, _) =
            decode(&repr.bytes, Limits::WIDEST).map_err(DecodeError::into_malformed)?;
        Ok(value)
    }

    fn write(rule: Rule<Serde>, repr: &Encoded, writer: &mut BitWriter) {
        Bytes::write(as_bytes(rule), &repr.bytes, writer);
    }

    fn read(rule: Rule<Serde>, reader: &mut BitReader) -> Result<Encoded, Malformed> {
        verify::<T>(Bytes::read(as_bytes(rule), reader)?, 0, reader)
    }

    fn write_delta(rule: Rule<Serde>, repr: &Encoded, past: Past<Encoded>, writer: &mut BitWriter) {
        Bytes::write_delta(as_bytes(rule), &repr.bytes, past.part(|old| &old.bytes), writer);
    }

    fn read_delta(
        rule: Rule<Serde>,
        past: Past<Encoded>,
        reader: &mut BitReader,
    ) -> Result<Encoded, Malformed> {
        let bytes = Bytes::read_delta(as_bytes(rule), past.part(|old| &old.bytes), reader)?;
        // One packet can hold small changes to many large values. As with a list, only their
        // growth counts.
        let credit = if reader.is_from_client { 0 } else { past.base.memory };
        verify::<T>(bytes, credit, reader)
    }
}
