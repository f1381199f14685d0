//! Maps and sets, as lists sorted by their captured keys: a hasher's order never reaches the wire.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::{HasLength, code_as};
use crate::wire::list_delta::{Elements, Plain, read_edits, read_list, write_edits, write_list};
use crate::wire::shared::Shared;
use crate::wire::{
    BitReader, BitWriter, Capture, Exact, Loader, Malformed, Mismatch, Node, Past, Quantizer, Rule,
    Saved, Saver, Shape, Value, Wire, read_member, short_type_name, write_member,
};

/// Keys are always exact; a map's quantiser is for its values.
const KEY: Rule<Exact> = Rule::new(Exact);

struct Entries<K, V, Q>(Rule<Q>, std::marker::PhantomData<fn() -> (K, V)>);

impl<K, V, Q: Copy> Entries<K, V, Q> {
    fn new(map: Rule<Q>) -> Self {
        Self(map.inner(), std::marker::PhantomData)
    }
}

impl<K, V, Q: Copy> Clone for Entries<K, V, Q> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K, V, Q: Copy> Copy for Entries<K, V, Q> {}

impl<K: Wire, V: Wire<Q>, Q: Copy> Elements for Entries<K, V, Q> {
    type Repr = (K::Repr, V::Repr);
    const FOOTPRINT: usize = Plain::<K, Exact>::FOOTPRINT + Plain::<V, Q>::FOOTPRINT;

    fn write(self, repr: &Self::Repr, past: Option<Past<Self::Repr>>, writer: &mut BitWriter) {
        write_member::<K, _>(KEY, &repr.0, past.map(|past| past.part(|entry| &entry.0)), writer);
        write_member::<V, Q>(self.0, &repr.1, past.map(|past| past.part(|entry| &entry.1)), writer);
    }

    fn read(
        self,
        past: Option<Past<Self::Repr>>,
        reader: &mut BitReader,
    ) -> Result<Self::Repr, Malformed> {
        let key = read_member::<K, _>(KEY, past.map(|past| past.part(|entry| &entry.0)), reader)?;
        let past = past.map(|past| past.part(|entry| &entry.1));
        Ok((key, read_member::<V, Q>(self.0, past, reader)?))
    }
}

/// With one allocation, which a filter's own estimate of its length would not give.
fn collect_up_to<R>(count: usize, entries: impl Iterator<Item = R>) -> Vec<R> {
    let mut collected = Vec::with_capacity(count);
    collected.extend(entries);
    collected
}

fn sorted<R: Ord, K: Eq>(
    mut entries: Vec<R>,
    key_of: impl Fn(&R) -> &K,
    max_len: usize,
    capture: &mut Capture,
) -> Shared<[R]> {
    capture.check_len(entries.len(), max_len);
    entries.sort_unstable();
    // Keys may differ only in a member that the peer lacks. It can hold one of them, and must capture what it was sent.
    if capture.was_downgraded {
        entries.dedup_by(|a, b| key_of(a) == key_of(b));
    }
    Shared::new(entries)
}

/// Keys that differed when they were saved may be equal now, as when two variants have become one.
fn note_merged<T>(count: usize, loader: &mut Loader) {
    for _ in 0..count {
        loader.note_dropped(format!("a repeated key of a {}", short_type_name::<T>()));
    }
}

macro_rules! maps {
    ($([$($generics:tt)*] $map:ty;)*) => {$(
        impl<K, V, $($generics)*> HasLength for $map {}

        impl<K: Wire, V: Wire<Q>, Q: Quantizer, $($generics)*> Wire<Q> for $map
        where
            Self: FromIterator<(K, V)> + 'static,
        {
            type Repr = Shared<[(K::Repr, V::Repr)]>;

            fn show(rule: Rule<Q>, value: &Self) -> Value {
                let pairs = value.iter().map(|(key, value)| vec![K::show(KEY, key), V::show(rule, value)]);
                Value::List(pairs.map(Value::List).collect())
            }

            fn write_saved(rule: Rule<Q>, value: &Self, saver: &mut Saver) {
                saver.array(value.len(), |saver| {
                    for (key, value) in value {
                        saver.array(2, |saver| {
                            K::write_saved(KEY, key, saver);
                            V::write_saved(rule, value, saver);
                        });
                    }
                });
            }

            fn read_saved(rule: Rule<Q>, saved: &Saved, loader: &mut Loader) -> Result<Self, Mismatch> {
                let entries = loader.elements::<Self>(saved)?;
                let map = entries.iter().map(|entry| match entry.as_array().map(Vec::as_slice) {
                    Some([key, value]) => Ok((K::read_saved(KEY, key, loader)?, V::read_saved(rule, value, loader)?)),
                    _ => Err(loader.is_no::<Self>(saved)),
                });
                let map: Self = map.collect::<Result<_, _>>()?;
                note_merged::<Self>(entries.len() - map.len(), loader);
                Ok(map)
            }

            fn describe(rule: Rule<Q>, shape: &mut Shape) {
                shape.open("Map", Node::List { max_len: rule.max_len });
                shape.open("<", Node::Tuple(2));
                K::describe(KEY, shape);
                shape.push(", ");
                V::describe(rule.inner(), shape);
                shape.push(format_args!("> max_len {}", rule.max_len));
            }

            fn capture(rule: Rule<Q>, value: &Self, capture: &mut Capture) -> Self::Repr {
                capture.charge(value.len().saturating_mul(Entries::<K, V, Q>::FOOTPRINT));
                let entries = capture.nested(|capture| {
                    let entries = value.iter().filter_map(|(key, value)| {
                        let key = capture.key(|capture| K::capture(KEY, key, capture))?;
                        Some((key, V::capture(rule.inner(), value, capture)))
                    });
                    collect_up_to(value.len(), entries)
                });
                sorted(entries, |(key, _)| key, rule.max_len, capture)
            }

            fn restore(rule: Rule<Q>, repr: &Self::Repr) -> Result<Self, Malformed> {
                repr.iter()
                    .map(|(key, value)| Ok((K::restore(KEY, key)?, V::restore(rule.inner(), value)?)))
                    .collect()
            }

            fn write(rule: Rule<Q>, repr: &Self::Repr, writer: &mut BitWriter) {
                write_list(Entries::<K, V, Q>::new(rule), repr, writer);
            }

            fn read(rule: Rule<Q>, reader: &mut BitReader) -> Result<Self::Repr, Malformed> {
                read_list(Entries::<K, V, Q>::new(rule), rule.max_len, reader)
            }

            fn write_delta(
                rule: Rule<Q>,
                repr: &Self::Repr,
                past: Past<Self::Repr>,
                writer: &mut BitWriter,
            ) {
                write_edits(Entries::<K, V, Q>::new(rule), repr, past, writer);
            }

            fn read_delta(
                rule: Rule<Q>,
                past: Past<Self::Repr>,
                reader: &mut BitReader,
            ) -> Result<Self::Repr, Malformed> {
                read_edits(Entries::<K, V, Q>::new(rule), rule.max_len, past, reader)
            }

            fn references(repr: &Self::Repr, found: &mut dyn FnMut(u64)) {
                for (key, value) in repr.iter() {
                    K::references(key, found);
                    V::references(value, found);
                }
            }
        }
    )*};
}

maps! {
    [] BTreeMap<K, V>;
    [S] HashMap<K, V, S>;
}

macro_rules! sets {
    ($([$($generics:tt)*] $set:ty;)*) => {$(
        impl<K, $($generics)*> HasLength for $set {}

        impl<K: Wire, $($generics)*> Wire for $set
        where
            Self: FromIterator<K> + 'static,
        {
            type Repr = Shared<[K::Repr]>;

            fn show(_: Rule<Exact>, value: &Self) -> Value {
                Value::List(value.iter().map(|key| K::show(KEY, key)).collect())
            }

            fn write_saved(_: Rule<Exact>, value: &Self, saver: &mut Saver) {
                saver.array(value.len(), |saver| value.iter().for_each(|key| K::write_saved(KEY, key, saver)));
            }

            fn read_saved(_: Rule<Exact>, saved: &Saved, loader: &mut Loader) -> Result<Self, Mismatch> {
                let keys = Vec::<K>::read_saved(KEY, saved, loader)?;
                let (count, set) = (keys.len(), Self::from_iter(keys));
                note_merged::<Self>(count - set.len(), loader);
                Ok(set)
            }

            fn describe(rule: Rule<Exact>, shape: &mut Shape) {
                shape.open("Set<", Node::List { max_len: rule.max_len });
                K::describe(KEY, shape);
                shape.push(format_args!("> max_len {}", rule.max_len));
            }

            fn capture(rule: Rule<Exact>, value: &Self, capture: &mut Capture) -> Self::Repr {
                capture.charge(value.len().saturating_mul(Plain::<K, Exact>::FOOTPRINT));
                let keys = capture.nested(|capture| {
                    let keys = value.iter().filter_map(|key| capture.key(|capture| K::capture(KEY, key, capture)));
                    collect_up_to(value.len(), keys)
                });
                sorted(keys, |key| key, rule.max_len, capture)
            }

            fn restore(_: Rule<Exact>, repr: &Self::Repr) -> Result<Self, Malformed> {
                repr.iter().map(|key| K::restore(KEY, key)).collect()
            }

            fn references(repr: &Self::Repr, found: &mut dyn FnMut(u64)) {
                <Vec<K> as Wire>::references(repr, found);
            }

            code_as!(Vec<K>, Exact);
        }
    )*};
}

sets! {
    [] BTreeSet<K>;
    [S] HashSet<K, S>;
}
