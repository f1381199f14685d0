//! Wraps a deserializer, to report all that it decodes to a [`Meter`] and to restore wrapped nulls.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::mem::needs_drop;

use serde::de::{
    self, DeserializeSeed, Deserializer, EnumAccess, MapAccess, SeqAccess, VariantAccess, Visitor,
};

use super::meter::{Allocation, Meter, Usage};
use super::nulls::{NullDeserializer, NullReader};
use super::type_names::{is_bare_buffer, is_buffer};
use crate::wire::{MAX_DEPTH, Malformed};

/// The state of decoding one value.
pub(super) struct Decoding {
    meter: RefCell<Meter>,
    nulls: RefCell<NullReader>,
    input_len: usize,
    /// The limit that stopped it. serde's errors can carry only text.
    broken_limit: Cell<Option<Malformed>>,
}

impl Decoding {
    pub(super) fn new(meter: Meter, nulls: NullReader, input_len: usize) -> Self {
        Self { meter: meter.into(), nulls: nulls.into(), input_len, broken_limit: Cell::new(None) }
    }

    /// Wraps the seed of the whole value.
    pub(super) fn seed<S>(&self, seed: S) -> Metered<'_, S> {
        Metered { inner: seed, decoding: self, position: Position::default() }
    }

    pub(super) fn usage(&self) -> Result<Usage, Malformed> {
        self.broken_limit.get().map_or(Ok(self.meter.borrow().usage()), Err)
    }

    fn meter<E: de::Error>(
        &self,
        report: impl FnOnce(&mut Meter) -> Result<(), Malformed>,
    ) -> Result<(), E> {
        report(&mut self.meter.borrow_mut()).map_err(|limit| {
            self.broken_limit.set(Some(limit));
            E::custom(limit)
        })
    }
}

/// Where in the whole value a part lies.
#[derive(Clone, Copy, Default)]
struct Position {
    depth: u32,
    /// How many `Some`s lie directly around it.
    somes: u32,
    /// How many of serde's buffers may hold a copy of it. An untagged enum copies its content
    /// again at each level of nesting.
    buffers: usize,
    /// The size of the place that it goes into, which has been charged for.
    slot_size: usize,
    slot_needs_drop: bool,
    /// It is a struct, a tuple or a name, so its members need no allocation.
    is_inline: bool,
    /// It comes from a [`NullDeserializer`], so its null has been counted.
    is_in_null: bool,
}

/// Wraps a seed, a deserializer, a visitor or an enum's access, and all that passes through it.
pub(super) struct Metered<'a, T> {
    inner: T,
    decoding: &'a Decoding,
    position: Position,
}

impl<'a, T> Metered<'a, T> {
    fn wrap<U>(&self, inner: U) -> Metered<'a, U> {
        Metered { inner, decoding: self.decoding, position: self.position }
    }

    /// Goes one level deeper, into a collection or a variant.
    fn descend<E: de::Error>(&mut self) -> Result<(), E> {
        let position = &mut self.position;
        position.depth += 1;
        position.somes = 0;
        self.decoding.meter(|meter| meter.check_depth(position.depth))
    }

    /// Wraps the visitor that a type passes to its deserializer.
    fn visitor<'de, V: Visitor<'de>, E: de::Error>(
        &self,
        visitor: V,
        is_inline: bool,
    ) -> Result<Metered<'a, V>, E> {
        let mut visitor = self.wrap(visitor);
        let position = &mut visitor.position;
        let size = size_of::<V::Value>();
        // A box hands its deserializer straight to its content, so only the content's type shows it.
        if size > position.slot_size || position.slot_needs_drop && !needs_drop::<V::Value>() {
            self.decoding.meter(|meter| meter.charge_box(size, position.buffers))?;
        }
        position.slot_size = size;
        position.slot_needs_drop = needs_drop::<V::Value>();
        position.is_inline = is_inline;
        Ok(visitor)
    }

    fn members<A, E: de::Error>(
        &mut self,
        access: A,
        len: Option<usize>,
    ) -> Result<Members<'a, A>, E> {
        self.descend()?;
        // A false length is refused before the visitor can reserve room for it.
        let announced_len = len.unwrap_or(0);
        if announced_len > self.decoding.input_len {
            return Err(E::custom("a collection is longer than the data"));
        }
        Ok(Members {
            access: self.wrap(access),
            announced_len,
            keys: Allocation::default(),
            values: Allocation::default(),
        })
    }

    fn text<E: de::Error>(&self, len: usize, capacity: usize) -> Result<(), E> {
        if self.position.is_inline {
            return Ok(());
        }
        self.decoding.meter(|meter| {
            meter.check_len(len)?;
            meter.charge_text(capacity, self.position.buffers)
        })
    }

    /// Counts a null, and gives the number of `Some`s around it.
    fn null(&self) -> u32 {
        if self.position.is_in_null { 0 } else { self.decoding.nulls.borrow_mut().pop() }
    }
}

impl<'de, S: DeserializeSeed<'de>> DeserializeSeed<'de> for Metered<'_, S> {
    type Value = S::Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<S::Value, D::Error> {
        let mut deserializer = self.wrap(deserializer);
        deserializer.position.slot_size = size_of::<S::Value>();
        deserializer.position.slot_needs_drop = needs_drop::<S::Value>();
        let buffered = self.decoding.meter.borrow().buffered();
        let value = self.inner.deserialize(deserializer)?;
        let mut meter = self.decoding.meter.borrow_mut();
        if self.position.buffers == 0 && meter.buffered() != buffered && !is_buffer::<S::Value>() {
            meter.free_buffers(buffered);
        }
        Ok(value)
    }
}

macro_rules! requests {
    (is_inline = $is_inline:literal: $($method:ident($($name:ident: $type:ty),*))*) => {$(
        fn $method<V>(self, $($name: $type,)* visitor: V) -> Result<V::Value, D::Error>
        where
            V: Visitor<'de>,
        {
            let visitor = self.visitor(visitor, $is_inline)?;
            self.inner.$method($($name,)* visitor)
        }
    )*};
}

type Name = &'static str;

impl<'de, D: Deserializer<'de>> Deserializer<'de> for Metered<'_, D> {
    type Error = D::Error;

    requests! { is_inline = false:
        deserialize_bool() deserialize_char() deserialize_f32() deserialize_f64()
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64() deserialize_i128()
        deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64() deserialize_u128()
        deserialize_str() deserialize_string() deserialize_bytes() deserialize_byte_buf()
        deserialize_option() deserialize_unit() deserialize_seq() deserialize_map()
        deserialize_unit_struct(name: Name)
        deserialize_newtype_struct(name: Name)
        deserialize_enum(name: Name, variants: &'static [Name])
    }

    requests! { is_inline = true:
        deserialize_identifier() deserialize_ignored_any()
        deserialize_tuple(len: usize)
        deserialize_tuple_struct(name: Name, len: usize)
        deserialize_struct(name: Name, fields: &'static [Name])
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        let mut visitor = self.visitor(visitor, false)?;
        if self.position.buffers > 0 || is_buffer::<V::Value>() {
            visitor.position.buffers += 1;
        }
        self.inner.deserialize_any(visitor)
    }

    fn is_human_readable(&self) -> bool {
        self.inner.is_human_readable()
    }
}

macro_rules! scalars {
    ($($method:ident($type:ty))*) => {$(
        fn $method<E: de::Error>(self, value: $type) -> Result<V::Value, E> {
            self.inner.$method(value)
        }
    )*};
}

macro_rules! texts {
    ($($method:ident($type:ty, $capacity:ident))*) => {$(
        fn $method<E: de::Error>(self, text: $type) -> Result<V::Value, E> {
            self.text(text.len(), text.$capacity())?;
            self.inner.$method(text)
        }
    )*};
}

// The methods that are left out are those that ciborium never calls.
impl<'de, V: Visitor<'de>> Visitor<'de> for Metered<'_, V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner.expecting(f)
    }

    scalars! {
        visit_bool(bool) visit_char(char) visit_i64(i64) visit_i128(i128)
        visit_u8(u8) visit_u64(u64) visit_u128(u128)
    }

    texts! {
        visit_str(&str, len) visit_string(String, capacity)
        visit_bytes(&[u8], len) visit_byte_buf(Vec<u8>, capacity)
    }

    fn visit_f64<E: de::Error>(self, float: f64) -> Result<V::Value, E> {
        self.decoding.meter.borrow_mut().note_float(float);
        self.inner.visit_f64(float)
    }

    fn visit_unit<E: de::Error>(self) -> Result<V::Value, E> {
        self.null();
        self.inner.visit_unit()
    }

    fn visit_none<E: de::Error>(mut self) -> Result<V::Value, E> {
        let Some(inner_somes) = self.null().checked_sub(1) else { return self.inner.visit_none() };
        self.position.is_in_null = true;
        self.visit_some(NullDeserializer::new(inner_somes))
    }

    fn visit_some<D: Deserializer<'de>>(mut self, content: D) -> Result<V::Value, D::Error> {
        self.position.somes += 1;
        let Position { somes, buffers, .. } = self.position;
        self.decoding.meter(|meter| {
            // A `Some` consumes no input, so `struct Chain(Option<Box<Chain>>)` could recurse forever.
            if somes > MAX_DEPTH {
                return Err(Malformed::TOO_DEEP);
            }
            if buffers > 0 { meter.charge_box(size_of::<V::Value>(), buffers) } else { Ok(()) }
        })?;
        let content = self.wrap(content);
        self.inner.visit_some(content)
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, content: D) -> Result<V::Value, D::Error> {
        let content = self.wrap(content);
        self.inner.visit_newtype_struct(content)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, access: A) -> Result<V::Value, A::Error> {
        let len = access.size_hint();
        let members = self.members(access, len)?;
        self.inner.visit_seq(members)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, access: A) -> Result<V::Value, A::Error> {
        let len = access.size_hint();
        let members = self.members(access, len)?;
        self.inner.visit_map(members)
    }

    fn visit_enum<A: EnumAccess<'de>>(self, access: A) -> Result<V::Value, A::Error> {
        let access = self.wrap(access);
        self.inner.visit_enum(access)
    }
}

impl<'a, 'de, A: EnumAccess<'de>> EnumAccess<'de> for Metered<'a, A> {
    type Error = A::Error;
    type Variant = Metered<'a, A::Variant>;

    fn variant_seed<S: DeserializeSeed<'de>>(
        self,
        seed: S,
    ) -> Result<(S::Value, Self::Variant), A::Error> {
        let seed = self.wrap(seed);
        let Self { inner, decoding, position } = self;
        let (name, inner) = inner.variant_seed(seed)?;
        Ok((name, Metered { inner, decoding, position }))
    }
}

impl<'de, A: VariantAccess<'de>> VariantAccess<'de> for Metered<'_, A> {
    type Error = A::Error;

    fn unit_variant(self) -> Result<(), A::Error> {
        self.inner.unit_variant()
    }

    fn newtype_variant_seed<S>(mut self, seed: S) -> Result<S::Value, A::Error>
    where
        S: DeserializeSeed<'de>,
    {
        self.descend()?;
        let seed = self.wrap(seed);
        self.inner.newtype_variant_seed(seed)
    }

    fn tuple_variant<V>(mut self, len: usize, visitor: V) -> Result<V::Value, A::Error>
    where
        V: Visitor<'de>,
    {
        self.descend()?;
        let visitor = self.visitor(visitor, true)?;
        self.inner.tuple_variant(len, visitor)
    }

    fn struct_variant<V>(
        mut self,
        fields: &'static [Name],
        visitor: V,
    ) -> Result<V::Value, A::Error>
    where
        V: Visitor<'de>,
    {
        self.descend()?;
        let visitor = self.visitor(visitor, true)?;
        self.inner.struct_variant(fields, visitor)
    }
}

/// Wraps the access to a list's or a map's members.
struct Members<'a, A> {
    access: Metered<'a, A>,
    announced_len: usize,
    keys: Allocation,
    values: Allocation,
}

/// Charges for a member as it begins, so that finding the end of a collection is free.
struct Member<'a, 'b, S> {
    seed: Metered<'a, S>,
    announced_len: usize,
    allocation: &'b mut Allocation,
}

impl<'de, S: DeserializeSeed<'de>> DeserializeSeed<'de> for Member<'_, '_, S> {
    type Value = S::Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<S::Value, D::Error> {
        let Self { seed, announced_len, allocation } = self;
        if !seed.position.is_inline {
            let (size, buffers) = (size_of::<S::Value>(), seed.position.buffers);
            seed.decoding.meter(|meter| {
                if buffers > 0 || is_bare_buffer::<S::Value>() {
                    meter.charge_unseen_element()?;
                }
                meter.charge_element(allocation, size, announced_len, buffers)
            })?;
        }
        seed.deserialize(deserializer)
    }
}

macro_rules! next {
    ($method:ident, $allocation:ident, $result:ty) => {
        fn $method<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<$result, A::Error> {
            let Self { access, announced_len, $allocation: allocation, .. } = self;
            let seed = access.wrap(seed);
            access.inner.$method(Member { seed, announced_len: *announced_len, allocation })
        }
    };
}

impl<'de, A: SeqAccess<'de>> SeqAccess<'de> for Members<'_, A> {
    type Error = A::Error;

    next!(next_element_seed, values, Option<S::Value>);

    fn size_hint(&self) -> Option<usize> {
        self.access.inner.size_hint()
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Members<'_, A> {
    type Error = A::Error;

    next!(next_key_seed, keys, Option<S::Value>);
    next!(next_value_seed, values, S::Value);

    fn size_hint(&self) -> Option<usize> {
        self.access.inner.size_hint()
    }
}
