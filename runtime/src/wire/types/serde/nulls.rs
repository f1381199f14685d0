//! Tells `Some(None)` from `None`, which CBOR writes as the same null.
//!
//! A value that has a null directly inside a `Some` is preceded by [`MARKER`] and a list of
//! [`WrappedNull`]s. Any other value is plain CBOR.

use std::marker::PhantomData;

use serde::de::{self, Deserializer, Visitor};
use serde::{Deserialize, Serialize, forward_to_deserialize_any};

/// CBOR's `undefined`. ciborium never writes it, so no plain value starts with it.
pub(super) const MARKER: u8 = 0xf7;

/// How many other nulls lie between the previous wrapped null and this one, and how many `Some`s
/// are around this one. Counting from the previous one keeps the numbers, and deltas, small.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct WrappedNull(u32, u32);

/// Lists the wrapped nulls of a value that is being written.
#[derive(Default)]
pub(super) struct NullWriter {
    wrapped: Vec<WrappedNull>,
    gap: u32,
}

impl NullWriter {
    pub(super) fn push(&mut self, somes: u32) {
        if somes == 0 {
            self.gap += 1;
        } else {
            self.wrapped.push(WrappedNull(std::mem::take(&mut self.gap), somes));
        }
    }

    pub(super) fn finish(self) -> Vec<WrappedNull> {
        self.wrapped
    }
}

/// Follows the list while a value is being read.
pub(super) struct NullReader {
    wrapped: std::vec::IntoIter<WrappedNull>,
    gap: u32,
}

impl NullReader {
    pub(super) fn new(wrapped: Vec<WrappedNull>) -> Self {
        Self { wrapped: wrapped.into_iter(), gap: 0 }
    }

    /// The number of `Some`s around the next null.
    pub(super) fn pop(&mut self) -> u32 {
        match self.wrapped.as_slice().first() {
            Some(&WrappedNull(gap, somes)) if gap == self.gap => {
                self.wrapped.next();
                self.gap = 0;
                somes
            }
            _ => {
                self.gap += 1;
                0
            }
        }
    }
}

/// Presents a null inside a number of `Some`s.
pub(super) struct NullDeserializer<E> {
    somes: u32,
    error: PhantomData<E>,
}

impl<E> NullDeserializer<E> {
    pub(super) fn new(somes: u32) -> Self {
        Self { somes, error: PhantomData }
    }
}

impl<'de, E: de::Error> Deserializer<'de> for NullDeserializer<E> {
    type Error = E;

    /// Once serde has buffered it for an untagged enum, a unit can still become `None`, but `None`
    /// cannot become a unit.
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, E> {
        if self.somes == 0 { visitor.visit_unit() } else { self.deserialize_option(visitor) }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, E> {
        match self.somes.checked_sub(1) {
            Some(somes) => visitor.visit_some(Self::new(somes)),
            None => visitor.visit_none(),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, E> {
        visitor.visit_newtype_struct(self)
    }

    fn is_human_readable(&self) -> bool {
        false
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf
        unit unit_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}
