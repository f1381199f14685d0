//! The place where an object's values lie: in a struct, or in the components of an entity.

use super::{Bundle, EntityKey, Replicated, Store, typed, typed_mut};
use crate::schema::Erased;

#[derive(Clone, Copy)]
pub(crate) enum Fields<'a> {
    /// An actor, a component, or a [`Bundle`] that stands for an entity.
    Struct(&'a Erased),
    Entity(&'a dyn Store, EntityKey),
}

pub(crate) enum FieldsMut<'a> {
    Struct(&'a mut Erased),
    Entity(&'a mut dyn Store, EntityKey),
}

#[cold]
fn not_a_struct() -> ! {
    panic!("an entity is given only to a codec of components")
}

impl<'a> Fields<'a> {
    #[inline(always)]
    pub(crate) fn into_struct(self) -> &'a Erased {
        let Self::Struct(value) = self else { not_a_struct() };
        value
    }

    #[inline(always)]
    pub(crate) fn into_entity(self) -> (&'a dyn Store, EntityKey) {
        match self {
            Self::Entity(store, entity) => (store, entity),
            Self::Struct(bundle) => (typed::<Bundle>(bundle), Bundle::KEY),
        }
    }
}

impl<'a> FieldsMut<'a> {
    #[inline(always)]
    pub(crate) fn into_struct(self) -> &'a mut Erased {
        let Self::Struct(value) = self else { not_a_struct() };
        value
    }

    #[inline(always)]
    pub(crate) fn into_entity(self) -> (&'a mut dyn Store, EntityKey) {
        match self {
            Self::Entity(store, entity) => (store, entity),
            Self::Struct(bundle) => (typed_mut::<Bundle>(bundle), Bundle::KEY),
        }
    }
}

/// What a [`StructCodec`](super::StructCodec) can read.
pub(crate) trait AsFields {
    fn as_fields(&self) -> Fields<'_>;
}

/// What it can write to.
pub(crate) trait AsFieldsMut: AsFields {
    fn as_fields_mut(&mut self) -> FieldsMut<'_>;
}

macro_rules! structs {
    ($([$($generics:tt)*] $type:ty),*) => {$(
        impl<$($generics)*> AsFields for $type {
            #[inline(always)]
            fn as_fields(&self) -> Fields<'_> {
                Fields::Struct(self)
            }
        }

        impl<$($generics)*> AsFieldsMut for $type {
            #[inline(always)]
            fn as_fields_mut(&mut self) -> FieldsMut<'_> {
                FieldsMut::Struct(self)
            }
        }
    )*};
}

structs!([] Erased, [S: Replicated] S);

impl AsFields for Fields<'_> {
    #[inline(always)]
    fn as_fields(&self) -> Fields<'_> {
        *self
    }
}

impl AsFields for FieldsMut<'_> {
    #[inline(always)]
    fn as_fields(&self) -> Fields<'_> {
        match self {
            Self::Struct(value) => Fields::Struct(&**value),
            Self::Entity(store, entity) => Fields::Entity(&**store, *entity),
        }
    }
}

impl AsFieldsMut for FieldsMut<'_> {
    #[inline(always)]
    fn as_fields_mut(&mut self) -> FieldsMut<'_> {
        match self {
            Self::Struct(value) => FieldsMut::Struct(&mut **value),
            Self::Entity(store, entity) => FieldsMut::Entity(&mut **store, *entity),
        }
    }
}
