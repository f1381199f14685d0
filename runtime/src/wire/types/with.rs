//! A type of another crate, sent as a `Wire` type of the game's own.
//!
//! Coherence forbids one quantiser that both converts any type and reaches through containers. So
//! the quantiser names a *route*: [`Whole`], within one [`Inside`] for each container around the
//! foreign type. Generated code probes for the shortest route that converts.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::hash::{BuildHasher, Hash};
use std::marker::PhantomData;

use crate::wire::{
    BitReader, BitWriter, Capture, Exact, Loader, Malformed, Mismatch, Past, Rule, Saved, Saver,
    Shape, Value, Wire,
};

/// The encoding of a field marked `with`, which converts along the route `R`.
#[derive(Debug)]
pub struct With<R>(PhantomData<fn() -> R>);

impl<R> With<R> {
    /// The only value.
    pub const NEW: Self = Self(PhantomData);
}

impl<R> Clone for With<R> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<R> Copy for With<R> {}

/// The route that converts the value itself to `Own`.
#[derive(Debug)]
pub struct Whole<Own>(PhantomData<Own>);

/// The route that converts each element of a container along `R`.
#[derive(Debug)]
pub struct Inside<R>(PhantomData<R>);

/// A type that the route `R` converts both ways.
pub trait Convert<R>: Sized {
    /// The same containers, around the game's own type.
    type Sent;

    /// Converts for sending.
    fn to_sent(&self) -> Self::Sent;

    /// Converts what has arrived.
    fn from_sent(sent: Self::Sent) -> Self;
}

impl<T, Own: for<'a> From<&'a T> + Into<T>> Convert<Whole<Own>> for T {
    type Sent = Own;

    fn to_sent(&self) -> Own {
        Own::from(self)
    }

    fn from_sent(sent: Own) -> Self {
        sent.into()
    }
}

impl<T: Convert<R>, R> Convert<Inside<R>> for Option<T> {
    type Sent = Option<T::Sent>;

    fn to_sent(&self) -> Self::Sent {
        self.as_ref().map(T::to_sent)
    }

    fn from_sent(sent: Self::Sent) -> Self {
        sent.map(T::from_sent)
    }
}

impl<T: Convert<R>, R> Convert<Inside<R>> for Box<T> {
    type Sent = Box<T::Sent>;

    fn to_sent(&self) -> Self::Sent {
        Box::new(T::to_sent(self))
    }

    fn from_sent(sent: Self::Sent) -> Self {
        Self::new(T::from_sent(*sent))
    }
}

impl<T: Convert<R>, R, const N: usize> Convert<Inside<R>> for [T; N] {
    type Sent = [T::Sent; N];

    fn to_sent(&self) -> Self::Sent {
        self.each_ref().map(T::to_sent)
    }

    fn from_sent(sent: Self::Sent) -> Self {
        sent.map(T::from_sent)
    }
}

macro_rules! collections {
    ($([$($generics:tt)*] $collection:ty as $sent:ty;)*) => {$(
        impl<R, $($generics)*> Convert<Inside<R>> for $collection {
            type Sent = $sent;

            fn to_sent(&self) -> Self::Sent {
                self.iter().map(T::to_sent).collect()
            }

            fn from_sent(sent: Self::Sent) -> Self {
                sent.into_iter().map(T::from_sent).collect()
            }
        }
    )*};
}

collections! {
    [T: Convert<R>] Vec<T> as Vec<T::Sent>;
    [T: Convert<R>] VecDeque<T> as Vec<T::Sent>;
    [T: Convert<R, Sent: Ord> + Ord] BTreeSet<T> as BTreeSet<T::Sent>;
    [T: Convert<R, Sent: Eq + Hash> + Eq + Hash, S: BuildHasher + Default]
        HashSet<T, S> as HashSet<T::Sent, S>;
}

macro_rules! maps {
    ($([$($generics:tt)*] $map:ty as $sent:ty;)*) => {$(
        impl<V: Convert<R>, R, $($generics)*> Convert<Inside<R>> for $map {
            type Sent = $sent;

            fn to_sent(&self) -> Self::Sent {
                self.iter().map(|(key, value)| (key.clone(), V::to_sent(value))).collect()
            }

            fn from_sent(sent: Self::Sent) -> Self {
                sent.into_iter().map(|(key, value)| (key, V::from_sent(value))).collect()
            }
        }
    )*};
}

maps! {
    [K: Wire + Clone + Ord] BTreeMap<K, V> as BTreeMap<K, V::Sent>;
    [K: Wire + Clone + Eq + Hash, S: BuildHasher + Default]
        HashMap<K, V, S> as HashMap<K, V::Sent, S>;
}

fn exact<R>(rule: Rule<With<R>>) -> Rule<Exact> {
    Rule::new(Exact).max_len(rule.max_len)
}

#[diagnostic::do_not_recommend]
impl<T: Convert<R, Sent: Wire> + 'static, R> Wire<With<R>> for T {
    type Repr = <T::Sent as Wire>::Repr;

    fn show(rule: Rule<With<R>>, value: &Self) -> Value {
        T::Sent::show(exact(rule), &value.to_sent())
    }

    fn write_saved(rule: Rule<With<R>>, value: &Self, saver: &mut Saver) {
        T::Sent::write_saved(exact(rule), &value.to_sent(), saver);
    }

    fn read_saved(
        rule: Rule<With<R>>,
        saved: &Saved,
        loader: &mut Loader,
    ) -> Result<Self, Mismatch> {
        T::Sent::read_saved(exact(rule), saved, loader).map(T::from_sent)
    }

    // The foreign type is not named, so that a peer may hold the value as another.
    fn describe(rule: Rule<With<R>>, shape: &mut Shape) {
        T::Sent::describe(exact(rule), shape);
    }

    #[inline]
    fn capture(rule: Rule<With<R>>, value: &Self, capture: &mut Capture) -> Self::Repr {
        T::Sent::capture(exact(rule), &value.to_sent(), capture)
    }

    #[inline]
    fn matches(rule: Rule<With<R>>, value: &Self, repr: &Self::Repr) -> bool {
        T::Sent::matches(exact(rule), &value.to_sent(), repr)
    }

    #[inline]
    fn restore(rule: Rule<With<R>>, repr: &Self::Repr) -> Result<Self, Malformed> {
        T::Sent::restore(exact(rule), repr).map(T::from_sent)
    }

    fn write(rule: Rule<With<R>>, repr: &Self::Repr, writer: &mut BitWriter) {
        T::Sent::write(exact(rule), repr, writer);
    }

    fn read(rule: Rule<With<R>>, reader: &mut BitReader) -> Result<Self::Repr, Malformed> {
        T::Sent::read(exact(rule), reader)
    }

    #[inline]
    fn write_delta(
        rule: Rule<With<R>>,
        repr: &Self::Repr,
        past: Past<Self::Repr>,
        writer: &mut BitWriter,
    ) {
        T::Sent::write_delta(exact(rule), repr, past, writer);
    }

    #[inline]
    fn read_delta(
        rule: Rule<With<R>>,
        past: Past<Self::Repr>,
        reader: &mut BitReader,
    ) -> Result<Self::Repr, Malformed> {
        T::Sent::read_delta(exact(rule), past, reader)
    }

    fn references(repr: &Self::Repr, found: &mut dyn FnMut(u64)) {
        T::Sent::references(repr, found);
    }
}
