//! A type's fields behind one interface, so that the runtime is compiled once and not per type.

use std::any::Any;
use std::marker::PhantomData;
use std::sync::Arc;

use super::field_set::{Boxed, Coding, Pasts};
use super::{FieldMask, FieldSet, Layout, Motion, Net, Point, read_subset, write_subset};
use crate::wire::{BitReader, BitWriter, Malformed, Span};

/// An actor or a snapshot of a type that only its codec knows.
pub(crate) type Erased = dyn Any + Send + Sync;

/// A snapshot that both ends have, as far as `fields` go.
#[derive(Clone, Copy)]
pub(crate) struct Baseline<'a> {
    pub(crate) snapshot: &'a Erased,
    pub(crate) fields: FieldMask,
    pub(crate) tick: u64,
}

/// What a delta is taken against. For a field that `base` lacks, that is the type's default.
#[derive(Clone, Copy, Default)]
pub(crate) struct Baselines<'a> {
    pub(crate) base: Option<Baseline<'a>>,
    pub(crate) older: Option<Baseline<'a>>,
    /// The tick of the new snapshot.
    pub(crate) tick: u64,
    pub(crate) tick_rate: u32,
}

/// [`FieldSet`] for erased values, each of which must be of this codec's type.
pub(crate) trait Codec: Send + Sync {
    fn layout(&self) -> &Layout;
    fn default_actor(&self) -> Box<Erased>;
    fn default_snapshot(&self) -> &Erased;
    fn duplicate(&self, snapshot: &Erased) -> Box<Erased>;
    fn changed(&self, actor: &Erased, snapshot: &Erased) -> FieldMask;
    fn capture(
        &self,
        actor: &Erased,
        snapshot: &mut Erased,
        fields: FieldMask,
    ) -> Vec<(usize, String)>;
    fn quantize(&self, actor: &mut Erased, fields: FieldMask) -> FieldMask;
    fn diff(&self, a: &Erased, b: &Erased, fields: FieldMask) -> FieldMask;
    fn copy(&self, from: &Erased, to: &mut Erased, fields: FieldMask);
    fn visible(&self, actor: &Erased, net: &Net) -> FieldMask;
    fn apply(
        &self,
        snapshot: &Erased,
        actor: &mut Erased,
        fields: FieldMask,
    ) -> Result<Vec<Boxed>, Malformed>;
    fn restore(&self, snapshot: &Erased, fields: FieldMask) -> Result<Vec<Boxed>, Malformed>;
    fn references(&self, snapshot: &Erased, fields: FieldMask, found: &mut dyn FnMut(u64));
    fn location(&self, actor: &Erased) -> Option<Point>;
    fn set_location(&self, actor: &mut Erased, location: Point);

    /// The location and the velocity in a snapshot, as far as they are among `fields`.
    fn motion(&self, snapshot: &Erased, fields: FieldMask) -> Option<Motion>;

    /// A new snapshot of `fields`, with defaults for the others.
    fn snapshot_of(&self, actor: &Erased, fields: FieldMask) -> Box<Erased> {
        let mut snapshot = self.duplicate(self.default_snapshot());
        self.capture(actor, &mut *snapshot, fields);
        snapshot
    }

    /// Those of `fields` that differ from the base, or from the default where it lacks them.
    fn news(&self, snapshot: &Erased, fields: FieldMask, from: &Baselines) -> FieldMask;

    /// Writes the values of `changed`. `fields` is all that the new snapshot is known for.
    fn write(
        &self,
        snapshot: &Erased,
        fields: FieldMask,
        changed: FieldMask,
        from: &Baselines,
        writer: &mut BitWriter,
    );

    /// Reads what [`Self::write`] wrote into a new snapshot, which has defaults outside `fields`.
    fn read(
        &self,
        fields: FieldMask,
        changed: FieldMask,
        from: &Baselines,
        reader: &mut BitReader,
    ) -> Result<Arc<Erased>, Malformed>;

    /// Writes which of `fields` differ from `from`, and how.
    fn write_delta(
        &self,
        snapshot: &Erased,
        fields: FieldMask,
        from: &Baselines,
        writer: &mut BitWriter,
    ) {
        let changed = self.news(snapshot, fields, from);
        write_subset(changed, fields, writer);
        self.write(snapshot, fields, changed, from, writer);
    }

    fn read_delta(
        &self,
        fields: FieldMask,
        from: &Baselines,
        reader: &mut BitReader,
    ) -> Result<Arc<Erased>, Malformed> {
        self.read(fields, read_subset(fields, reader)?, from, reader)
    }
}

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

impl<'a> Baselines<'a> {
    fn coding(&self, fields: FieldMask) -> Coding<'a> {
        let ticks = |from: u64, to: u64| u32::try_from(to.saturating_sub(from)).unwrap_or(u32::MAX);
        let base_tick = self.base.map_or(0, |base| base.tick);
        let span = Span {
            // Zero would say that the base is a default.
            ahead: ticks(base_tick, self.tick).max(1),
            behind: self.older.map_or(0, |older| ticks(older.tick, base_tick)),
        };
        let [in_base, in_older] =
            [self.base, self.older].map(|past| past.map_or(0, |past| past.fields));
        Coding { fields, in_base, in_older, span, drift: &[] }
    }
}

impl<A: 'static, F: FieldSet<A>> Typed<A, F> {
    #[inline]
    fn pasts<'a>(&'a self, from: &Baselines<'a>) -> Pasts<'a, F::Snapshot> {
        let or_default =
            |past: Option<Baseline<'a>>| past.map_or(&self.default, |past| cast(past.snapshot));
        [&self.default, or_default(from.base), or_default(from.older)]
    }

    /// How far the location has moved since the base if the velocity changed evenly, with each
    /// tick's new velocity moving it in that tick.
    fn drift(
        &self,
        now: &F::Snapshot,
        base: &F::Snapshot,
        ticks: u32,
        tick_rate: u32,
    ) -> [Option<f64>; 3] {
        let velocity = |snapshot| Some(self.fields.vector(snapshot, self.layout.velocity, 0)?.0);
        let (Some(new), Some(old)) = (velocity(now), velocity(base)) else { return [None; 3] };
        let (ticks, rate) = (f64::from(ticks), f64::from(tick_rate));
        [0, 1, 2].map(|axis| {
            Some((new[axis] * (ticks + 1.0) + old[axis] * (ticks - 1.0)) / (2.0 * rate))
        })
    }

    /// Whether the velocity goes first, to predict the location.
    fn has_drift(&self, fields: FieldMask, coding: &Coding, from: &Baselines) -> bool {
        self.layout.velocity & fields & coding.in_base != 0
            && self.layout.location & coding.fields != 0
            && from.tick_rate > 0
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

    fn news(&self, snapshot: &Erased, fields: FieldMask, from: &Baselines) -> FieldMask {
        let (snapshot, default) = (cast(snapshot), &self.default);
        let (base, in_base) =
            from.base.map_or((default, 0), |base| (cast(base.snapshot), base.fields));
        let changed = self.fields.diff(snapshot, base, fields & in_base, 0);
        match fields & !in_base {
            0 => changed,
            unknown => changed | self.fields.diff(snapshot, default, unknown, 0),
        }
    }

    fn write(
        &self,
        snapshot: &Erased,
        fields: FieldMask,
        changed: FieldMask,
        from: &Baselines,
        writer: &mut BitWriter,
    ) {
        let (snapshot, pasts, coding) = (cast(snapshot), self.pasts(from), from.coding(changed));
        if !self.has_drift(fields, &coding, from) {
            return self.fields.write(snapshot, pasts, &coding, 0, writer);
        }
        let velocity = changed & self.layout.velocity;
        self.fields.write(snapshot, pasts, &Coding { fields: velocity, ..coding }, 0, writer);
        let drift = &self.drift(snapshot, pasts[1], coding.span.ahead, from.tick_rate);
        self.fields.write(
            snapshot,
            pasts,
            &Coding { fields: changed ^ velocity, drift, ..coding },
            0,
            writer,
        );
    }

    fn read(
        &self,
        fields: FieldMask,
        changed: FieldMask,
        from: &Baselines,
        reader: &mut BitReader,
    ) -> Result<Arc<Erased>, Malformed> {
        let (pasts, coding) = (self.pasts(from), from.coding(changed));
        let mut snapshot = pasts[1].clone();
        self.fields.copy(
            &self.default,
            &mut snapshot,
            self.layout.all & !(fields & coding.in_base),
            0,
        );
        if !self.has_drift(fields, &coding, from) {
            self.fields.read(&mut snapshot, pasts, &coding, 0, reader)?;
            return Ok(Arc::new(snapshot));
        }
        let velocity = changed & self.layout.velocity;
        self.fields.read(
            &mut snapshot,
            pasts,
            &Coding { fields: velocity, ..coding },
            0,
            reader,
        )?;
        let drift = &self.drift(&snapshot, pasts[1], coding.span.ahead, from.tick_rate);
        self.fields.read(
            &mut snapshot,
            pasts,
            &Coding { fields: changed ^ velocity, drift, ..coding },
            0,
            reader,
        )?;
        Ok(Arc::new(snapshot))
    }
}
