//! The one [`Codec`], over the fields that a derive has listed.

use std::marker::PhantomData;

use super::field_set::{Boxed, Coding, Pasts};
use super::{
    Baseline, Baselines, Codec, Erased, FieldMask, FieldSet, Layout, Motion, Net, Point, bit,
    fields_of,
};
use crate::wire::{BitReader, BitWriter, Malformed, Span, Travel, Value};

pub(crate) fn new_codec<A: Default + Send + Sync + 'static>(
    fields: impl FieldSet<A>,
) -> Box<dyn Codec> {
    let mut layout = Layout::default();
    let default = fields.snapshot(&A::default());
    fields.describe(&default, "", &mut layout);
    Box::new(Typed { fields, default, layout, actor: PhantomData })
}

struct Typed<A, F: FieldSet<A>> {
    fields: F,
    default: F::Snapshot,
    layout: Layout,
    actor: PhantomData<fn() -> A>,
}

#[inline]
fn cast<T: 'static>(value: &Erased) -> &T {
    value.downcast_ref().expect("a codec is given only its own type's values")
}

#[inline]
fn cast_mut<T: 'static>(value: &mut Erased) -> &mut T {
    value.downcast_mut().expect("a codec is given only its own type's values")
}

/// Not generic, so that it is compiled once.
fn each_size(
    fields: FieldMask,
    write: &mut dyn FnMut(FieldMask, &mut BitWriter),
) -> Vec<(usize, usize)> {
    let sizes = fields_of(fields).map(|field| {
        let mut writer = BitWriter::default();
        write(bit(field), &mut writer);
        (field, writer.len_bits())
    });
    sizes.collect()
}

impl<'a> Baselines<'a> {
    #[inline]
    fn coding(&self) -> Coding<'a> {
        let ticks = |from: u64, to: u64| u32::try_from(to.saturating_sub(from)).unwrap_or(u32::MAX);
        let base_tick = self.base.map_or(0, |base| base.tick);
        let span = Span {
            // Zero would say that the base is a default.
            ahead: ticks(base_tick, self.tick).max(1),
            behind: self.older.map_or(0, |older| ticks(older.tick, base_tick)),
        };
        let fields = |past: Option<Baseline>| past.map_or(0, |past| past.fields);
        Coding {
            fields: 0,
            in_base: fields(self.base),
            in_older: fields(self.older),
            span,
            drift: &[],
        }
    }
}

impl<A: 'static, F: FieldSet<A>> Typed<A, F> {
    #[inline]
    fn pasts<'a>(&'a self, from: &Baselines<'a>) -> Pasts<'a, F::Snapshot> {
        let or_default =
            |past: Option<Baseline<'a>>| past.map_or(&self.default, |past| cast(past.snapshot));
        [&self.default, or_default(from.base), or_default(from.older)]
    }

    /// What changed last time is what will probably change again.
    #[inline]
    fn likely_changes(&self, [_, base, older]: Pasts<F::Snapshot>, coding: &Coding) -> FieldMask {
        match coding.in_older != 0 && coding.in_base & coding.in_base.wrapping_sub(1) != 0 {
            true => self.fields.diff(base, older, coding.in_base & coding.in_older, 0),
            false => coding.in_base,
        }
    }

    /// How far the location has moved since the base if the velocity changed evenly, with each
    /// tick's new velocity moving it in that tick. A velocity that was steady has probably leapt
    /// instead, at a moment that nobody knows.
    #[inline]
    fn drift(
        &self,
        now: &F::Snapshot,
        [_, base, older]: Pasts<F::Snapshot>,
        coding: &Coding,
        tick_rate: u32,
    ) -> [Travel; 3] {
        let velocity =
            |snapshot| self.fields.vector(snapshot, self.layout.velocity, 0).unwrap_or_default().0;
        let (ticks, rate, new) =
            (f64::from(coding.span.ahead), f64::from(tick_rate), velocity(now));
        if coding.fields & self.layout.velocity == 0 {
            let seconds = ticks / rate;
            return std::array::from_fn(|axis| Travel {
                distance: new[axis] * seconds,
                doubt: 0.0,
            });
        }
        let (old, was_steady) = (
            velocity(base),
            self.fields.diff(base, older, self.layout.velocity & coding.in_older, 0) == 0,
        );
        std::array::from_fn(|axis| Travel {
            distance: (new[axis] * (ticks + 1.0) + old[axis] * (ticks - 1.0)) / (2.0 * rate),
            doubt: if was_steady {
                (new[axis] - old[axis]) * (ticks - 1.0) / (4.0 * rate)
            } else {
                0.0
            },
        })
    }

    /// Whether the velocity goes first, to predict the location.
    #[inline]
    fn has_drift(&self, fields: FieldMask, coding: &Coding, from: &Baselines) -> bool {
        self.layout.velocity & fields & coding.in_base != 0
            && self.layout.location & coding.fields != 0
            && from.tick_rate > 0
    }

    // These two hold the code of every field, so there is one copy of each.
    #[inline(never)]
    fn write_fields(
        &self,
        snapshot: &F::Snapshot,
        pasts: Pasts<F::Snapshot>,
        coding: &Coding,
        writer: &mut BitWriter,
    ) {
        self.fields.write(snapshot, pasts, coding, 0, writer);
    }

    #[inline(never)]
    fn read_fields(
        &self,
        snapshot: &mut F::Snapshot,
        pasts: Pasts<F::Snapshot>,
        coding: &Coding,
        reader: &mut BitReader,
    ) -> Result<(), Malformed> {
        self.fields.read(snapshot, pasts, coding, 0, reader)
    }
}

impl<A: Default + Send + Sync + 'static, F: FieldSet<A>> Codec for Typed<A, F> {
    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn default_actor(&self) -> Box<Erased> {
        Box::new(A::default())
    }

    fn default_snapshot(&self) -> &Erased {
        &self.default
    }

    fn duplicate(&self, snapshot: &Erased) -> Box<Erased> {
        Box::new(cast::<F::Snapshot>(snapshot).clone())
    }

    fn changed(&self, actor: &Erased, snapshot: &Erased) -> FieldMask {
        self.fields.changed(cast(actor), cast(snapshot), 0)
    }

    fn capture(
        &self,
        actor: &Erased,
        snapshot: &mut Erased,
        fields: FieldMask,
    ) -> Vec<(usize, String)> {
        let mut refused = Vec::new();
        self.fields.capture(cast(actor), cast_mut(snapshot), fields, 0, &mut refused);
        refused
    }

    fn advance(
        &self,
        actor: &Erased,
        old: &Erased,
        new: &mut Erased,
        refused: &mut Vec<(usize, String)>,
    ) -> FieldMask {
        self.fields.advance(cast(actor), cast(old), cast_mut(new), 0, refused)
    }

    fn quantize(&self, actor: &mut Erased, fields: FieldMask) -> FieldMask {
        self.fields.quantize(cast_mut(actor), fields, 0)
    }

    fn diff(&self, a: &Erased, b: &Erased, fields: FieldMask) -> FieldMask {
        self.fields.diff(cast(a), cast(b), fields, 0)
    }

    fn copy(&self, from: &Erased, to: &mut Erased, fields: FieldMask) {
        self.fields.copy(cast(from), cast_mut(to), fields, 0);
    }

    fn visible(&self, actor: &Erased, net: &Net) -> FieldMask {
        self.fields.visible(cast(actor), net, 0)
    }

    fn apply(
        &self,
        snapshot: &Erased,
        actor: &mut Erased,
        fields: FieldMask,
    ) -> Result<Vec<Boxed>, Malformed> {
        let mut old_values = Vec::new();
        self.fields.apply(cast(snapshot), cast_mut(actor), fields, 0, &mut old_values)?;
        Ok(old_values)
    }

    fn restore(&self, snapshot: &Erased, fields: FieldMask) -> Result<Vec<Boxed>, Malformed> {
        let mut values = Vec::new();
        self.fields.restore(cast(snapshot), fields, 0, &mut values)?;
        Ok(values)
    }

    fn references(&self, snapshot: &Erased, fields: FieldMask, found: &mut dyn FnMut(u64)) {
        self.fields.references(cast(snapshot), fields, 0, found);
    }

    fn show(&self, snapshot: &Erased, field: usize) -> Value {
        self.fields.show(cast(snapshot), field, 0).unwrap_or(Value::Nothing)
    }

    fn measure(
        &self,
        snapshot: &Erased,
        fields: FieldMask,
        from: &Baselines,
    ) -> Vec<(usize, usize)> {
        let mut coding = from.coding();
        self.write(snapshot, fields, from, &mut BitWriter::default(), &mut |changed, _, _| {
            coding.fields = changed
        });
        let (snapshot, pasts) = (cast(snapshot), self.pasts(from));
        let drift = self
            .has_drift(fields, &coding, from)
            .then(|| self.drift(snapshot, pasts, &coding, from.tick_rate));
        coding.drift = drift.as_ref().map_or(&[], |drift| drift);
        each_size(coding.fields, &mut |field, writer| {
            self.write_fields(snapshot, pasts, &Coding { fields: field, ..coding }, writer)
        })
    }

    fn location(&self, actor: &Erased) -> Option<Point> {
        self.fields.location(cast(actor))
    }

    fn set_location(&self, actor: &mut Erased, location: Point) {
        self.fields.set_location(cast_mut(actor), location);
    }

    fn motion(&self, snapshot: &Erased, fields: FieldMask) -> Option<Motion> {
        let vector = |field: FieldMask| self.fields.vector(cast(snapshot), field & fields, 0);
        let (location, own_velocity) = vector(self.layout.location)?;
        Some((
            location,
            vector(self.layout.velocity).map(|(velocity, _)| velocity).or(own_velocity),
        ))
    }

    fn follow(
        &self,
        new: &Erased,
        last_word: &mut Erased,
        actor: &mut Erased,
        fields: FieldMask,
        guarded: FieldMask,
    ) -> Result<Option<FieldMask>, Malformed> {
        let (new, last_word) = (cast(new), cast_mut(last_word));
        let changed = self.fields.diff(new, last_word, fields, 0);
        if changed & guarded != 0 {
            return Ok(None);
        }
        self.fields.copy(new, last_word, changed, 0);
        self.fields.apply(new, cast_mut(actor), changed, 0, &mut Vec::new())?;
        Ok(Some(changed))
    }

    fn write(
        &self,
        snapshot: &Erased,
        fields: FieldMask,
        from: &Baselines,
        writer: &mut BitWriter,
        announce: &mut dyn FnMut(FieldMask, bool, &mut BitWriter),
    ) {
        let (snapshot, pasts, mut coding) = (cast(snapshot), self.pasts(from), from.coding());
        coding.fields = self.fields.diff(snapshot, pasts[1], fields & coding.in_base, 0);
        if fields & !coding.in_base != 0 {
            coding.fields |= self.fields.diff(snapshot, &self.default, fields & !coding.in_base, 0);
        }
        announce(coding.fields, coding.fields == self.likely_changes(pasts, &coding), writer);
        let drift;
        if self.has_drift(fields, &coding, from) {
            let velocity = coding.fields & self.layout.velocity;
            if velocity != 0 {
                self.write_fields(snapshot, pasts, &Coding { fields: velocity, ..coding }, writer);
            }
            drift = self.drift(snapshot, pasts, &coding, from.tick_rate);
            (coding.fields, coding.drift) = (coding.fields ^ velocity, &drift);
        }
        self.write_fields(snapshot, pasts, &coding, writer);
    }

    fn read(
        &self,
        snapshot: &mut Erased,
        fields: FieldMask,
        changed: Option<FieldMask>,
        from: &Baselines,
        reader: &mut BitReader,
    ) -> Result<FieldMask, Malformed> {
        let (snapshot, pasts, mut coding) = (cast_mut(snapshot), self.pasts(from), from.coding());
        let changed = changed.unwrap_or_else(|| self.likely_changes(pasts, &coding));
        let kept = fields & coding.in_base;
        self.fields.copy(pasts[1], snapshot, kept & !changed, 0);
        if kept != self.layout.all {
            self.fields.copy(&self.default, snapshot, !kept, 0);
        }
        coding.fields = changed;
        let drift;
        if self.has_drift(fields, &coding, from) {
            let velocity = changed & self.layout.velocity;
            if velocity != 0 {
                self.read_fields(snapshot, pasts, &Coding { fields: velocity, ..coding }, reader)?;
            }
            drift = self.drift(snapshot, pasts, &coding, from.tick_rate);
            (coding.fields, coding.drift) = (changed ^ velocity, &drift);
        }
        self.read_fields(snapshot, pasts, &coding, reader)?;
        Ok(changed)
    }
}
