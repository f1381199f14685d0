//! Decodes a value's bytes within limits.

use std::fmt;
use std::io::Read;
use std::marker::PhantomData;

use serde::de::{self, Deserialize, DeserializeOwned, Deserializer, SeqAccess, Visitor};

use super::deserializer::Decoding;
use super::meter::{Limits, Meter, Usage};
use super::nulls::{MARKER, NullReader, WrappedNull};
use crate::wire::{MAX_DEPTH, Malformed, Unsendable};

const EMPTY_ARRAY: u8 = 0x80;
const ARRAY_OF_THREE: u8 = 0x83;

#[derive(Debug)]
pub(super) enum DecodeError {
    OverLimit(Malformed),
    /// The bytes are not a value of the type, for this reason.
    Invalid(String),
}

impl DecodeError {
    pub(super) fn into_malformed(self) -> Malformed {
        match self {
            Self::OverLimit(limit) => limit,
            Self::Invalid(_) => Malformed("a serde value does not decode"),
        }
    }

    pub(super) fn into_unsendable(self) -> Unsendable {
        match self {
            Self::OverLimit(Malformed::TOO_DEEP) => Unsendable::TooDeep,
            Self::OverLimit(_) => Unsendable::TooMuchMemory,
            Self::Invalid(reason) => Unsendable::Serde(reason),
        }
    }
}

pub(super) fn decode<T: DeserializeOwned>(
    bytes: &[u8],
    limits: Limits,
) -> Result<(T, Usage), DecodeError> {
    // ciborium takes no seed and hides its deserializer, so the limits reach ours through the
    // input, which becomes `[settings, wrapped nulls, value]`.
    let mut head = vec![ARRAY_OF_THREE];
    let settings = (limits.memory, limits.depth, limits.len, bytes.len());
    ciborium::into_writer(&settings, &mut head).expect("numbers can be written to a `Vec`");
    let rest = bytes.strip_prefix(&[MARKER]).unwrap_or_else(|| {
        head.push(EMPTY_ARRAY);
        bytes
    });
    let input = head.as_slice().chain(rest);
    match ciborium::de::from_reader_with_recursion_limit(input, MAX_DEPTH as usize + 1) {
        Ok(Outcome(outcome)) => outcome.map_err(DecodeError::OverLimit),
        Err(ciborium::de::Error::RecursionLimitExceeded) => {
            Err(DecodeError::OverLimit(Malformed::TOO_DEEP))
        }
        Err(error) => Err(DecodeError::Invalid(error.to_string())),
    }
}

/// The value, or the limit that it broke.
struct Outcome<T>(Result<(T, Usage), Malformed>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Outcome<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(OutcomeVisitor(PhantomData)).map(Self)
    }
}

struct OutcomeVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for OutcomeVisitor<T> {
    type Value = Result<(T, Usage), Malformed>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("settings, wrapped nulls and a value")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut parts: A) -> Result<Self::Value, A::Error> {
        let missing = || de::Error::custom("a part is missing");
        let (memory, depth, len, input_len) = parts.next_element()?.ok_or_else(missing)?;
        let wrapped: Vec<WrappedNull> = parts.next_element()?.ok_or_else(missing)?;
        let mut meter = Meter::new(Limits { memory, depth, len });
        let list_bytes = wrapped.capacity() * size_of::<WrappedNull>();
        if let Err(limit) = meter.charge(input_len + list_bytes, 0) {
            return Ok(Err(limit));
        }
        let decoding = Decoding::new(meter, NullReader::new(wrapped), input_len);
        let value = parts.next_element_seed(decoding.seed(PhantomData::<T>));
        // A broken limit counts even if the type swallowed its error.
        match decoding.usage() {
            Ok(usage) => Ok(Ok((value?.ok_or_else(missing)?, usage))),
            Err(limit) => Ok(Err(limit)),
        }
    }
}
