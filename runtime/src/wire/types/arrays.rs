//! Arrays. A short one of numbers is a vector and sends every axis; others send what changed.

use crate::wire::{
    BitReader, BitWriter, Capture, Loader, Malformed, Mismatch, Node, Past, Quantizer, Rule, Saved,
    Saver, Shape, Steps, Value, Wire,
};

const MAX_VECTOR_LEN: usize = 4;

#[inline(always)]
fn element<R, const N: usize>(past: Past<'_, [R; N]>, index: usize) -> Past<'_, R> {
    Past { hint: past.hint.for_axis(index), ..past.part(|array| &array[index]) }
}

#[inline(always)]
fn try_array<T, const N: usize>(
    mut make: impl FnMut(usize) -> Result<T, Malformed>,
) -> Result<[T; N], Malformed> {
    let mut made = [const { None }; N];
    for (index, slot) in made.iter_mut().enumerate() {
        *slot = Some(make(index)?);
    }
    Ok(std::array::from_fn(|index| made[index].take().expect("the loop filled every slot")))
}

impl<T: Wire<Q>, Q: Quantizer, const N: usize> Wire<Q> for [T; N] {
    type Repr = [T::Repr; N];

    fn show(rule: Rule<Q>, value: &Self) -> Value {
        Value::List(value.iter().map(|value| T::show(rule, value)).collect())
    }

    #[inline]
    fn write_saved(rule: Rule<Q>, value: &Self, saver: &mut Saver) {
        T::write_saved_list(rule, value, saver);
    }

    fn read_saved(rule: Rule<Q>, saved: &Saved, loader: &mut Loader) -> Result<Self, Mismatch> {
        Vec::<T>::read_saved(rule, saved, loader)?
            .try_into()
            .map_err(|_| loader.is_no::<Self>(saved))
    }

    fn describe(rule: Rule<Q>, shape: &mut Shape) {
        shape.open("[", Node::Array { len: N, is_vector: T::AXIS && N <= MAX_VECTOR_LEN });
        T::describe(rule, shape);
        shape.push(format_args!("; {N}]"));
    }

    #[inline(always)]
    fn capture(rule: Rule<Q>, value: &Self, capture: &mut Capture) -> Self::Repr {
        std::array::from_fn(|index| T::capture(rule, &value[index], capture))
    }

    #[inline(always)]
    fn matches(rule: Rule<Q>, value: &Self, repr: &Self::Repr) -> bool {
        value.iter().zip(repr).all(|(value, repr)| T::matches(rule, value, repr))
    }

    fn bring_into_range(rule: Rule<Q>, value: &mut Self) {
        value.iter_mut().for_each(|value| T::bring_into_range(rule, value));
    }

    #[inline(always)]
    fn restore(rule: Rule<Q>, repr: &Self::Repr) -> Result<Self, Malformed> {
        try_array(|index| T::restore(rule, &repr[index]))
    }

    fn write(rule: Rule<Q>, repr: &Self::Repr, writer: &mut BitWriter) {
        repr.iter().for_each(|repr| T::write(rule, repr, writer));
    }

    fn read(rule: Rule<Q>, reader: &mut BitReader) -> Result<Self::Repr, Malformed> {
        try_array(|_| T::read(rule, reader))
    }

    #[inline(always)]
    fn write_delta(
        rule: Rule<Q>,
        repr: &Self::Repr,
        past: Past<Self::Repr>,
        writer: &mut BitWriter,
    ) {
        let is_vector = T::AXIS && N <= MAX_VECTOR_LEN;
        let mut next = 0;
        for index in (0..N).filter(|index| is_vector || repr[*index] != past.base[*index]) {
            if !is_vector {
                writer.write_golomb((index - next) as u64, 0);
            }
            T::write_delta(rule, &repr[index], element(past, index), writer);
            next = index + 1;
        }
        if next < N {
            writer.write_golomb((N - next) as u64, 0);
        }
    }

    #[inline(always)]
    fn read_delta(
        rule: Rule<Q>,
        past: Past<Self::Repr>,
        reader: &mut BitReader,
    ) -> Result<Self::Repr, Malformed> {
        let is_vector = T::AXIS && N <= MAX_VECTOR_LEN;
        let mut repr = past.base.clone();
        let mut index = 0;
        while index < N {
            if !is_vector {
                index += reader.read_up_to(N - index, 0)?;
            }
            if let Some(changed) = repr.get_mut(index) {
                *changed = T::read_delta(rule, element(past, index), reader)?;
            }
            index += 1;
        }
        Ok(repr)
    }

    fn steps(rule: Rule<Q>) -> Option<Steps> {
        T::steps(rule).filter(|_| T::AXIS && N <= MAX_VECTOR_LEN).map(|steps| steps.with_axes(N))
    }

    fn references(repr: &Self::Repr, found: &mut dyn FnMut(u64)) {
        repr.iter().for_each(|repr| T::references(repr, found));
    }
}
