//! Captured values, and how the small ones lie in a row as integers.

use super::shared::Shared;

/// The most lanes that one field takes. A larger value gets a shared slot, where keeping it
/// unchanged costs nothing.
pub(crate) const MAX_FIELD_LANES: usize = 24;
const NOT_FLAT: usize = MAX_FIELD_LANES + 1;

/// A captured value. It is ordered so that maps and sets have one encoding.
pub trait Repr: Clone + Ord + Send + Sync + 'static {
    /// How many integers hold it. Over `MAX_FIELD_LANES` if it is large or owns memory.
    const LANES: usize = NOT_FLAT;

    /// Fills its lanes, which start as zeros.
    fn pack(&self, _lanes: &mut [i64]) {
        unreachable!("only a flat value is packed")
    }

    /// Undoes [`Self::pack`].
    fn unpack(_lanes: &[i64]) -> Self {
        unreachable!("only a flat value is packed")
    }
}

/// Whether values of the type are kept in lanes.
pub(crate) const fn is_flat<R: Repr>() -> bool {
    R::LANES <= MAX_FIELD_LANES
}

/// The lanes of a choice between `variants`, each given as the lanes of its members. The first lane
/// says which it is, unless there is only one.
pub const fn lanes_of_choice(variants: &[&[usize]]) -> usize {
    let (mut widest, mut variant) = (0, 0);
    while variant < variants.len() {
        let (mut sum, mut member) = (0, 0);
        while member < variants[variant].len() {
            sum += variants[variant][member];
            member += 1;
        }
        if sum > widest {
            widest = sum;
        }
        variant += 1;
    }
    capped(widest + (variants.len() > 1) as usize)
}

const fn capped(lanes: usize) -> usize {
    if lanes < NOT_FLAT { lanes } else { NOT_FLAT }
}

/// Packs `member` at the start of `lanes`, and moves those on past it.
#[inline(always)]
pub fn pack_next<R: Repr>(member: &R, lanes: &mut &mut [i64]) {
    let (own, rest) = std::mem::take(lanes).split_at_mut(R::LANES);
    member.pack(own);
    *lanes = rest;
}

/// Undoes [`pack_next`].
#[inline(always)]
pub fn unpack_next<R: Repr>(lanes: &mut &[i64]) -> R {
    let (own, rest) = lanes.split_at(R::LANES);
    *lanes = rest;
    R::unpack(own)
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl Repr for $type {
            const LANES: usize = 1;

            #[inline(always)]
            fn pack(&self, lanes: &mut [i64]) {
                lanes[0] = *self as i64;
            }

            #[inline(always)]
            fn unpack(lanes: &[i64]) -> Self {
                lanes[0] as Self
            }
        }
    )*};
}

integers!(u8, u16, u32, u64, i8, i16, i32, i64);

impl Repr for bool {
    const LANES: usize = 1;

    #[inline(always)]
    fn pack(&self, lanes: &mut [i64]) {
        lanes[0] = i64::from(*self);
    }

    #[inline(always)]
    fn unpack(lanes: &[i64]) -> Self {
        lanes[0] != 0
    }
}

impl Repr for () {
    const LANES: usize = 0;

    fn pack(&self, _: &mut [i64]) {}

    fn unpack(_: &[i64]) {}
}

impl<T: Ord + Send + Sync + ?Sized + 'static> Repr for Shared<T> {}

impl<R: Repr, const N: usize> Repr for [R; N] {
    const LANES: usize = capped(R::LANES.saturating_mul(N));

    #[inline(always)]
    fn pack(&self, mut lanes: &mut [i64]) {
        for element in self {
            pack_next(element, &mut lanes);
        }
    }

    #[inline(always)]
    fn unpack(mut lanes: &[i64]) -> Self {
        std::array::from_fn(|_| unpack_next(&mut lanes))
    }
}

impl<R: Repr> Repr for Option<R> {
    const LANES: usize = lanes_of_choice(&[&[], &[R::LANES]]);

    #[inline]
    fn pack(&self, lanes: &mut [i64]) {
        if let Some(value) = self {
            lanes[0] = 1;
            value.pack(&mut lanes[1..]);
        }
    }

    #[inline]
    fn unpack(lanes: &[i64]) -> Self {
        (lanes[0] != 0).then(|| R::unpack(&lanes[1..]))
    }
}

impl<T: Repr, E: Repr> Repr for Result<T, E> {
    const LANES: usize = lanes_of_choice(&[&[T::LANES], &[E::LANES]]);

    fn pack(&self, lanes: &mut [i64]) {
        lanes[0] = i64::from(self.is_err());
        match self {
            Ok(value) => value.pack(&mut lanes[1..]),
            Err(error) => error.pack(&mut lanes[1..]),
        }
    }

    fn unpack(lanes: &[i64]) -> Self {
        if lanes[0] == 0 { Ok(T::unpack(&lanes[1..])) } else { Err(E::unpack(&lanes[1..])) }
    }
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        #[allow(non_snake_case)]
        impl<$first: Repr, $($rest: Repr),*> Repr for ($first, $($rest),*) {
            const LANES: usize = capped($first::LANES $(+ $rest::LANES)*);

            #[inline]
            fn pack(&self, mut lanes: &mut [i64]) {
                let ($first, $($rest),*) = self;
                pack_next($first, &mut lanes);
                $(pack_next($rest, &mut lanes);)*
            }

            #[inline]
            fn unpack(mut lanes: &[i64]) -> Self {
                (unpack_next::<$first>(&mut lanes), $(unpack_next::<$rest>(&mut lanes)),*)
            }
        }
        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H I J K L);

#[cfg(test)]
mod tests {
    use super::*;

    fn packed<R: Repr + std::fmt::Debug>(repr: R) -> Vec<i64> {
        let mut lanes = vec![0; R::LANES];
        repr.pack(&mut lanes);
        assert_eq!(R::unpack(&lanes), repr);
        lanes
    }

    #[test]
    fn flat_values_come_back_from_their_lanes() {
        assert_eq!(packed((u64::MAX, -3i8, [true, false])), [-1, -3, 1, 0]);
        assert_eq!(packed(Some(Some(0u8))), [1, 1, 0]);
        assert_eq!(packed(Some(None::<u8>)), [1, 0, 0]);
        assert_eq!(packed(Err::<[u8; 2], u16>(7)), [1, 7, 0]);
    }

    #[test]
    fn what_is_large_or_owns_memory_is_not_flat() {
        assert!(is_flat::<[u8; MAX_FIELD_LANES]>());
        assert!(!is_flat::<Option<[u8; MAX_FIELD_LANES]>>());
        assert!(!is_flat::<(u8, Shared<[u8]>)>());
    }
}
