//! Writes a value as CBOR, with its hash collections sorted and its wrapped nulls listed.

use std::cell::RefCell;

use serde::ser::{self, Serialize, Serializer};

use super::nulls::{MARKER, NullWriter};
use super::type_names::{HashOrder, hash_order};

pub(super) type Error = ciborium::ser::Error<std::io::Error>;

/// A value's bytes.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Serialized {
    bytes: Vec<u8>,
    /// The length of the marker and the list of wrapped nulls, or zero if there are none.
    prefix_len: usize,
}

impl Serialized {
    pub(super) fn new<T: Serialize + ?Sized>(value: &T) -> Result<Self, Error> {
        Self::write(value, false)
    }

    /// For a field's default. Stored schemas and replays depend on its bytes, so they stay as the first
    /// release wrote them wherever that was repeatable: a fixed hasher keeps its order, and nulls are plain.
    pub(super) fn of_default<T: Serialize>(value: &T) -> Result<Self, Error> {
        Self::write(value, true)
    }

    fn write<T: Serialize + ?Sized>(value: &T, is_default: bool) -> Result<Self, Error> {
        let job = Job { nulls: RefCell::default(), is_default };
        let mut plain = Vec::new();
        ciborium::into_writer(&Canonical::new(value, &job), &mut plain)?;
        let wrapped = job.nulls.into_inner().finish();
        if wrapped.is_empty() || is_default {
            return Ok(Self { bytes: plain, prefix_len: 0 });
        }
        let mut bytes = vec![MARKER];
        ciborium::into_writer(&wrapped, &mut bytes)?;
        let prefix_len = bytes.len();
        bytes.append(&mut plain);
        Ok(Self { bytes, prefix_len })
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The bytes without the list of wrapped nulls, if there is one.
    pub(super) fn without_prefix(&self) -> Option<&[u8]> {
        (self.prefix_len > 0).then(|| &self.bytes[self.prefix_len..])
    }
}

/// What all parts of one value share.
struct Job {
    nulls: RefCell<NullWriter>,
    is_default: bool,
}

impl Job {
    fn sorts<C>(&self) -> bool {
        hash_order::<C>().is_some_and(|order| order == HashOrder::Random || !self.is_default)
    }
}

/// Wraps a value, a serializer or a compound serializer, and in turn all that passes through it.
struct Canonical<'a, T> {
    inner: T,
    job: &'a Job,
    /// How many `Some`s lie directly around this value.
    somes: u32,
}

impl<'a, T> Canonical<'a, T> {
    fn new(inner: T, job: &'a Job) -> Self {
        Self { inner, job, somes: 0 }
    }
}

impl<T: Serialize> Serialize for Canonical<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.inner.serialize(Canonical { inner: serializer, job: self.job, somes: self.somes })
    }
}

/// Sorts entries by the bytes of their keys.
fn sorted<K: Serialize, V: Serialize, E: ser::Error>(
    entries: impl Iterator<Item = (K, V)>,
) -> Result<impl Iterator<Item = (K, V)>, E> {
    let mut keyed = Vec::with_capacity(entries.size_hint().0);
    for (key, value) in entries {
        keyed.push((Serialized::new(&key).map_err(E::custom)?, key, value));
    }
    // Values only break ties, since encoding each would double the work at every level of nesting.
    keyed.sort_unstable_by(|(a_bytes, _, a), (b_bytes, _, b)| {
        a_bytes.cmp(b_bytes).then_with(|| Serialized::new(a).ok().cmp(&Serialized::new(b).ok()))
    });
    Ok(keyed.into_iter().map(|(_, key, value)| (key, value)))
}

macro_rules! scalars {
    ($($method:ident($($name:ident: $type:ty),*);)*) => {$(
        fn $method(self, $($name: $type),*) -> Result<S::Ok, S::Error> {
            self.inner.$method($($name),*)
        }
    )*};
}

macro_rules! nulls {
    ($($method:ident($($name:ident: $type:ty)?);)*) => {$(
        fn $method(self, $($name: $type)?) -> Result<S::Ok, S::Error> {
            self.job.nulls.borrow_mut().push(self.somes);
            self.inner.$method($($name)?)
        }
    )*};
}

macro_rules! compounds {
    ($($method:ident($($name:ident: $type:ty),*) -> $compound:ident;)*) => {$(
        type $compound = Canonical<'a, S::$compound>;

        fn $method(self, $($name: $type),*) -> Result<Self::$compound, S::Error> {
            Ok(Canonical::new(self.inner.$method($($name),*)?, self.job))
        }
    )*};
}

type Name = &'static str;

impl<'a, S: Serializer> Serializer for Canonical<'a, S> {
    type Ok = S::Ok;
    type Error = S::Error;

    scalars! {
        serialize_bool(value: bool);
        serialize_i8(value: i8);
        serialize_i16(value: i16);
        serialize_i32(value: i32);
        serialize_i64(value: i64);
        serialize_i128(value: i128);
        serialize_u8(value: u8);
        serialize_u16(value: u16);
        serialize_u32(value: u32);
        serialize_u64(value: u64);
        serialize_u128(value: u128);
        serialize_f32(value: f32);
        serialize_f64(value: f64);
        serialize_char(value: char);
        serialize_str(value: &str);
        serialize_bytes(value: &[u8]);
        serialize_unit_variant(name: Name, index: u32, variant: Name);
    }

    nulls! {
        serialize_none();
        serialize_unit();
        serialize_unit_struct(name: Name);
    }

    compounds! {
        serialize_seq(len: Option<usize>) -> SerializeSeq;
        serialize_tuple(len: usize) -> SerializeTuple;
        serialize_tuple_struct(name: Name, len: usize) -> SerializeTupleStruct;
        serialize_tuple_variant(name: Name, index: u32, variant: Name, len: usize)
            -> SerializeTupleVariant;
        serialize_map(len: Option<usize>) -> SerializeMap;
        serialize_struct(name: Name, len: usize) -> SerializeStruct;
        serialize_struct_variant(name: Name, index: u32, variant: Name, len: usize)
            -> SerializeStructVariant;
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<S::Ok, S::Error> {
        let Self { inner, job, somes } = self;
        inner.serialize_some(&Canonical { inner: value, job, somes: somes + 1 })
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        name: Name,
        value: &T,
    ) -> Result<S::Ok, S::Error> {
        // CBOR writes nothing for a newtype, so the `Some`s still lie directly around its content.
        let Self { inner, job, somes } = self;
        inner.serialize_newtype_struct(name, &Canonical { inner: value, job, somes })
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        name: Name,
        index: u32,
        variant: Name,
        value: &T,
    ) -> Result<S::Ok, S::Error> {
        let value = Canonical::new(value, self.job);
        self.inner.serialize_newtype_variant(name, index, variant, &value)
    }

    fn collect_seq<I: IntoIterator<Item: Serialize>>(self, items: I) -> Result<S::Ok, S::Error> {
        let wrap = |item| Canonical::new(item, self.job);
        if self.job.sorts::<I>() {
            let entries = sorted(items.into_iter().map(|item| (item, ())))?;
            self.inner.collect_seq(entries.map(|(item, ())| wrap(item)))
        } else {
            self.inner.collect_seq(items.into_iter().map(wrap))
        }
    }

    fn collect_map<K: Serialize, V: Serialize, I: IntoIterator<Item = (K, V)>>(
        self,
        entries: I,
    ) -> Result<S::Ok, S::Error> {
        let job = self.job;
        let wrap = |(key, value)| (Canonical::new(key, job), Canonical::new(value, job));
        if self.job.sorts::<I>() {
            self.inner.collect_map(sorted(entries.into_iter())?.map(wrap))
        } else {
            self.inner.collect_map(entries.into_iter().map(wrap))
        }
    }

    fn is_human_readable(&self) -> bool {
        self.inner.is_human_readable()
    }
}

macro_rules! members {
    ($($compound:ident: $($method:ident($($key:ident)?)),*;)*) => {$(
        impl<S: ser::$compound> ser::$compound for Canonical<'_, S> {
            type Ok = S::Ok;
            type Error = S::Error;

            $(fn $method<T>(&mut self, $($key: Name,)? value: &T) -> Result<(), S::Error>
            where
                T: Serialize + ?Sized,
            {
                self.inner.$method($($key,)? &Canonical::new(value, self.job))
            })*

            fn end(self) -> Result<S::Ok, S::Error> {
                self.inner.end()
            }
        }
    )*};
}

members! {
    SerializeSeq: serialize_element();
    SerializeTuple: serialize_element();
    SerializeTupleStruct: serialize_field();
    SerializeTupleVariant: serialize_field();
    SerializeMap: serialize_key(), serialize_value();
    SerializeStruct: serialize_field(key);
    SerializeStructVariant: serialize_field(key);
}
