//! A type's fields behind one interface, so that the runtime is compiled once and not per type.

use std::any::Any;

use super::field_set::Boxed;
use super::{FieldMask, Layout, Motion, Net, Point, read_subset, write_subset};
use crate::wire::{BitReader, BitWriter, Malformed, Value};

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
    fn advance(
        &self,
        actor: &Erased,
        old: &Erased,
        new: &mut Erased,
        refused: &mut Vec<(usize, String)>,
    ) -> FieldMask;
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
    fn show(&self, snapshot: &Erased, field: usize) -> Value;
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

    /// Brings the server's last word, and the actor, up to `new` in `fields`, and returns those that
    /// changed. If any of those is `guarded`, it does nothing.
    fn follow(
        &self,
        new: &Erased,
        last_word: &mut Erased,
        actor: &mut Erased,
        fields: FieldMask,
        guarded: FieldMask,
    ) -> Result<Option<FieldMask>, Malformed>;

    /// Writes those of `fields` that differ from the base, or from the default where it lacks them.
    /// First `announce` is given them, and whether they are those that changed to make the base.
    fn write(
        &self,
        snapshot: &Erased,
        fields: FieldMask,
        from: &Baselines,
        writer: &mut BitWriter,
        announce: &mut dyn FnMut(FieldMask, bool, &mut BitWriter),
    );

    /// Each field that [`Self::write`] would write, with its bits.
    fn measure(
        &self,
        snapshot: &Erased,
        fields: FieldMask,
        from: &Baselines,
    ) -> Vec<(usize, usize)>;

    /// Reads what [`Self::write`] wrote into `snapshot`, which gets defaults outside `fields`, and
    /// returns the fields that changed. Without `changed`, they are the same as last time.
    fn read(
        &self,
        snapshot: &mut Erased,
        fields: FieldMask,
        changed: Option<FieldMask>,
        from: &Baselines,
        reader: &mut BitReader,
    ) -> Result<FieldMask, Malformed>;

    /// Writes which of `fields` differ from `from`, and how.
    fn write_delta(
        &self,
        snapshot: &Erased,
        fields: FieldMask,
        from: &Baselines,
        writer: &mut BitWriter,
    ) {
        self.write(snapshot, fields, from, writer, &mut |changed, _, writer| {
            write_subset(changed, fields, writer)
        });
    }

    fn read_delta(
        &self,
        fields: FieldMask,
        from: &Baselines,
        reader: &mut BitReader,
    ) -> Result<Box<Erased>, Malformed> {
        let mut snapshot = self.duplicate(self.default_snapshot());
        self.read(&mut *snapshot, fields, Some(read_subset(fields, reader)?), from, reader)?;
        Ok(snapshot)
    }
}
