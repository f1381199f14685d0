//! One replicated field.

use std::borrow::Borrow;
use std::marker::PhantomData;

use super::field_set::{Boxed, Coding, Pasts};
use super::{FieldMask, FieldSet, Layout, Motion, Net, Point, Vector, bit, fingerprint};
use crate::wire::fitness::Otherwise;
use crate::wire::{
    BitReader, BitWriter, Capture, Hint, Malformed, Past, Rule, Shape, Span, Value, Wire,
};

/// The options of `#[replicate(..)]` that are plain data.
#[derive(Clone, Copy, Debug)]
pub struct FieldOptions {
    /// The text of its `if`.
    pub condition: Option<&'static str>,
    /// It has `reset`.
    pub reset: bool,
    /// It has a `notify`.
    pub notify: bool,
    /// It has `from = owner`.
    pub from_owner: bool,
    /// It has `location`.
    pub location: bool,
    /// It has `velocity`.
    pub velocity: bool,
    /// It has `state`.
    pub state: bool,
    /// It has `predict`.
    pub predict: bool,
    /// It has `interpolate`.
    pub interpolate: bool,
    /// It has `rewind`.
    pub rewind: bool,
    /// Its `tolerance`.
    pub tolerance: Option<f64>,
    /// Its `snap`.
    pub snap: Option<f64>,
}

/// Reads a field as numbers, if it is a location or a velocity.
pub trait Access<T>: Copy + Send + Sync + 'static {
    /// `get` is called only if the field is one.
    fn motion<R: Borrow<T>>(self, get: impl FnOnce() -> Option<R>) -> Option<Motion>;
    /// Moves it.
    fn set(self, value: &mut T, point: Point);
}

/// For any other field.
impl<T> Access<T> for () {
    fn motion<R: Borrow<T>>(self, _: impl FnOnce() -> Option<R>) -> Option<Motion> {
        None
    }

    fn set(self, _: &mut T, _: Point) {}
}

/// For a location or a velocity.
#[derive(Clone, Copy, Debug)]
pub struct Spatial;

impl<T: Vector> Access<T> for Spatial {
    #[inline(always)]
    fn motion<R: Borrow<T>>(self, get: impl FnOnce() -> Option<R>) -> Option<Motion> {
        get().map(|vector| (vector.borrow().to_xyz(), vector.borrow().velocity()))
    }

    fn set(self, value: &mut T, point: Point) {
        value.set_xyz(point);
    }
}

/// Lets a location or a velocity be read as numbers.
#[derive(Debug)]
pub struct Conversions<T>(pub PhantomData<T>);

impl<T: Vector> Conversions<T> {
    /// As [`Otherwise::access`], for a vector.
    pub fn access(self) -> impl Access<T> {
        Spatial
    }
}

impl<T> Otherwise for Conversions<T> {}

/// Compiles only for a vector.
pub const fn is_vector<T: Vector>() {}

/// A field of type `T` of the actor `A`, which is sent with the quantiser `Q`.
pub fn field<A, T: Wire<Q>, Q: Copy + Send + Sync + 'static>(
    name: &'static str,
    rule: Rule<Q>,
    options: FieldOptions,
    vector: impl Access<T>,
    get: impl Fn(&A) -> &T + Send + Sync + 'static,
    get_mut: impl Fn(&mut A) -> &mut T + Send + Sync + 'static,
    condition: impl Fn(&A, &Net) -> bool + Send + Sync + 'static,
) -> impl FieldSet<A> {
    Field { name, rule, options, get, get_mut, condition, vector, value: PhantomData }
}

struct Field<T, Q, V, Get, GetMut, Condition> {
    name: &'static str,
    rule: Rule<Q>,
    options: FieldOptions,
    get: Get,
    get_mut: GetMut,
    condition: Condition,
    vector: V,
    value: PhantomData<fn() -> T>,
}

impl<T, Q: Copy, V, Get, GetMut, Condition> Field<T, Q, V, Get, GetMut, Condition> {
    #[inline(always)]
    fn past<'a, R>(&self, pasts: Pasts<'a, R>, coding: &Coding<'a>, at: usize) -> Past<'a, R> {
        let [default, base, older] = pasts;
        if coding.in_base & bit(at) == 0 {
            return Past { base: default, older: None, span: Span::default(), hint: Hint::None };
        }
        let older = (coding.in_older & bit(at) != 0).then_some(older);
        let hint = match self.options {
            FieldOptions { location: true, .. } => Hint::Drift(coding.drift),
            FieldOptions { velocity: true, .. } => Hint::Rate,
            _ => Hint::None,
        };
        Past { base, older, span: coding.span, hint }
    }
}

impl<A, T, Q, V, Get, GetMut, Condition> FieldSet<A> for Field<T, Q, V, Get, GetMut, Condition>
where
    T: Wire<Q>,
    V: Access<T>,
    Q: Copy + Send + Sync + 'static,
    Get: Fn(&A) -> &T + Send + Sync + 'static,
    GetMut: Fn(&mut A) -> &mut T + Send + Sync + 'static,
    Condition: Fn(&A, &Net) -> bool + Send + Sync + 'static,
{
    type Snapshot = T::Repr;
    const COUNT: usize = 1;

    fn describe(&self, default: &T::Repr, prefix: &str, layout: &mut Layout) {
        let mut shape = Shape::default();
        T::describe(self.rule, &mut shape);
        let mut writer = BitWriter::default();
        T::write(self.rule, default, &mut writer);
        shape.push(format_args!(", default {:08x}", fingerprint([&*writer.to_bytes()]) as u32));
        layout.push(format!("{prefix}{}", self.name), shape.text, self.options);
    }

    fn snapshot(&self, actor: &A) -> T::Repr {
        T::capture(self.rule, (self.get)(actor), &mut Capture::of_default())
    }

    #[inline(always)]
    fn changed(&self, actor: &A, repr: &T::Repr, at: usize) -> FieldMask {
        FieldMask::from(!T::matches(self.rule, (self.get)(actor), repr)) << at
    }

    #[inline(always)]
    fn capture(
        &self,
        actor: &A,
        repr: &mut T::Repr,
        fields: FieldMask,
        at: usize,
        refused: &mut Vec<(usize, String)>,
    ) {
        if fields & bit(at) != 0 {
            let mut capture = Capture::default();
            let captured = T::capture(self.rule, (self.get)(actor), &mut capture);
            if self.options.from_owner {
                capture.refuse_non_finite();
            }
            match capture.problem {
                Some(problem) => refused.push((at, problem.to_string())),
                None => *repr = captured,
            }
        }
    }

    #[inline(always)]
    fn advance(
        &self,
        actor: &A,
        old: &T::Repr,
        new: &mut T::Repr,
        at: usize,
        refused: &mut Vec<(usize, String)>,
    ) -> FieldMask {
        // Capturing what owns no memory is as quick as comparing it.
        if !std::mem::needs_drop::<T::Repr>() || !T::matches(self.rule, (self.get)(actor), old) {
            let mut capture = Capture::default();
            let captured = T::capture(self.rule, (self.get)(actor), &mut capture);
            match capture.problem {
                Some(problem) => refused.push((at, problem.to_string())),
                None => {
                    let is_changed = captured != *old;
                    *new = captured;
                    return FieldMask::from(is_changed) << at;
                }
            }
        }
        new.clone_from(old);
        0
    }

    fn quantize(&self, actor: &mut A, fields: FieldMask, at: usize) -> FieldMask {
        if fields & bit(at) == 0 {
            return 0;
        }
        let mut capture = Capture::default();
        let repr = T::capture(self.rule, (self.get)(actor), &mut capture);
        if let (None, Ok(value)) = (capture.problem, T::restore(self.rule, &repr)) {
            *(self.get_mut)(actor) = value;
        }
        FieldMask::from(capture.was_rounded) << at
    }

    #[inline(always)]
    fn diff(&self, a: &T::Repr, b: &T::Repr, fields: FieldMask, at: usize) -> FieldMask {
        FieldMask::from(fields & bit(at) != 0 && a != b) << at
    }

    #[inline(always)]
    fn copy(&self, from: &T::Repr, to: &mut T::Repr, fields: FieldMask, at: usize) {
        if fields & bit(at) != 0 {
            to.clone_from(from);
        }
    }

    #[inline(always)]
    fn visible(&self, actor: &A, net: &Net, at: usize) -> FieldMask {
        FieldMask::from((self.condition)(actor, net)) << at
    }

    #[inline(always)]
    fn write(
        &self,
        repr: &T::Repr,
        pasts: Pasts<T::Repr>,
        coding: &Coding,
        at: usize,
        writer: &mut BitWriter,
    ) {
        if coding.fields & bit(at) != 0 {
            T::write_delta(self.rule, repr, self.past(pasts, coding, at), writer);
        }
    }

    #[inline(always)]
    fn read(
        &self,
        repr: &mut T::Repr,
        pasts: Pasts<T::Repr>,
        coding: &Coding,
        at: usize,
        reader: &mut BitReader,
    ) -> Result<(), Malformed> {
        if coding.fields & bit(at) != 0 {
            *repr = T::read_delta(self.rule, self.past(pasts, coding, at), reader)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn apply(
        &self,
        repr: &T::Repr,
        actor: &mut A,
        fields: FieldMask,
        at: usize,
        old_values: &mut Vec<Boxed>,
    ) -> Result<(), Malformed> {
        if fields & bit(at) != 0 {
            let old = std::mem::replace((self.get_mut)(actor), T::restore(self.rule, repr)?);
            if self.options.notify {
                old_values.push((at, Box::new(old)));
            }
        }
        Ok(())
    }

    fn restore(
        &self,
        repr: &T::Repr,
        fields: FieldMask,
        at: usize,
        values: &mut Vec<Boxed>,
    ) -> Result<(), Malformed> {
        if fields & bit(at) != 0 {
            values.push((at, Box::new(T::restore(self.rule, repr)?)));
        }
        Ok(())
    }

    fn show(&self, repr: &T::Repr, field: usize, at: usize) -> Option<Value> {
        (field == at).then(|| {
            T::restore(self.rule, repr).map_or(Value::Nothing, |value| T::show(self.rule, &value))
        })
    }

    fn references(&self, repr: &T::Repr, fields: FieldMask, at: usize, found: &mut dyn FnMut(u64)) {
        if fields & bit(at) != 0 {
            T::references(repr, found);
        }
    }

    #[inline(always)]
    fn location(&self, actor: &A) -> Option<Point> {
        Some(self.vector.motion(|| self.options.location.then(|| (self.get)(actor)))?.0)
    }

    fn set_location(&self, actor: &mut A, location: Point) {
        if self.options.location {
            self.vector.set((self.get_mut)(actor), location);
        }
    }

    #[inline(always)]
    fn vector(&self, repr: &T::Repr, field: FieldMask, at: usize) -> Option<Motion> {
        self.vector
            .motion(|| if field == bit(at) { T::restore(self.rule, repr).ok() } else { None })
    }
}
