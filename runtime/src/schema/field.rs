//! One replicated field.

use super::field_set::{Boxed, Coding, Pasts};
use super::{FieldMask, FieldSet, Layout, Motion, Net, Point, Vector, bit, fingerprint};
use crate::wire::{BitReader, BitWriter, Capture, Malformed, Past, Rule, Shape, Span, Wire};

/// The options of `#[replicate(..)]` that are plain data.
#[derive(Clone, Copy, Debug)]
pub struct FieldOptions {
    /// It has an `if`.
    pub conditional: bool,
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

type Conversions<T> = (fn(&T) -> Motion, fn(&mut T, Point));

/// Lets a location or a velocity be read as numbers.
pub fn conversions<T: Vector>() -> Option<Conversions<T>> {
    Some((|vector| (vector.to_xyz(), vector.velocity()), T::set_xyz))
}

/// A field of type `T` of the actor `A`, which is sent with the quantiser `Q`.
pub fn field<A, T: Wire<Q>, Q: Copy + Send + Sync + 'static>(
    name: &'static str,
    rule: Rule<Q>,
    options: FieldOptions,
    vector: Option<Conversions<T>>,
    get: impl Fn(&A) -> &T + Send + Sync + 'static,
    get_mut: impl Fn(&mut A) -> &mut T + Send + Sync + 'static,
    condition: impl Fn(&A, &Net) -> bool + Send + Sync + 'static,
) -> impl FieldSet<A> {
    Field { name, rule, options, get, get_mut, condition, vector }
}

struct Field<T, Q, Get, GetMut, Condition> {
    name: &'static str,
    rule: Rule<Q>,
    options: FieldOptions,
    get: Get,
    get_mut: GetMut,
    condition: Condition,
    vector: Option<Conversions<T>>,
}

impl<T, Q: Copy, Get, GetMut, Condition> Field<T, Q, Get, GetMut, Condition> {
    #[inline]
    fn past<'a, R>(&self, pasts: Pasts<'a, R>, coding: &Coding<'a>, at: usize) -> Past<'a, R> {
        let [default, base, older] = pasts;
        if coding.in_base & bit(at) == 0 {
            return Past { base: default, older: None, span: Span::default(), drift: &[] };
        }
        let older = (coding.in_older & bit(at) != 0).then_some(older);
        let drift = if self.options.location { coding.drift } else { &[] };
        Past { base, older, span: coding.span, drift }
    }
}

impl<A, T, Q, Get, GetMut, Condition> FieldSet<A> for Field<T, Q, Get, GetMut, Condition>
where
    T: Wire<Q>,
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
        T::capture(self.rule, (self.get)(actor), &mut Capture::default())
    }

    #[inline]
    fn changed(&self, actor: &A, repr: &T::Repr, at: usize) -> FieldMask {
        FieldMask::from(!T::matches(self.rule, (self.get)(actor), repr)) << at
    }

    #[inline]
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
            match capture.problem {
                Some(problem) => refused.push((at, problem.to_string())),
                None => *repr = captured,
            }
        }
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

    #[inline]
    fn diff(&self, a: &T::Repr, b: &T::Repr, fields: FieldMask, at: usize) -> FieldMask {
        FieldMask::from(fields & bit(at) != 0 && a != b) << at
    }

    #[inline]
    fn copy(&self, from: &T::Repr, to: &mut T::Repr, fields: FieldMask, at: usize) {
        if fields & bit(at) != 0 {
            to.clone_from(from);
        }
    }

    #[inline]
    fn visible(&self, actor: &A, net: &Net, at: usize) -> FieldMask {
        FieldMask::from((self.condition)(actor, net)) << at
    }

    #[inline]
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

    #[inline]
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

    #[inline]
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

    fn references(&self, repr: &T::Repr, fields: FieldMask, at: usize, found: &mut dyn FnMut(u64)) {
        if fields & bit(at) != 0 {
            T::references(repr, found);
        }
    }

    #[inline]
    fn location(&self, actor: &A) -> Option<Point> {
        let (motion, _) = self.vector.filter(|_| self.options.location)?;
        Some(motion((self.get)(actor)).0)
    }

    fn set_location(&self, actor: &mut A, location: Point) {
        if let Some((_, set_xyz)) = self.vector.filter(|_| self.options.location) {
            set_xyz((self.get_mut)(actor), location);
        }
    }

    #[inline]
    fn vector(&self, repr: &T::Repr, field: FieldMask, at: usize) -> Option<Motion> {
        let (motion, _) = self.vector.filter(|_| field == bit(at))?;
        T::restore(self.rule, repr).ok().as_ref().map(motion)
    }
}
