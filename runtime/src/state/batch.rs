//! Gathers what is to be written into entities, and writes it one type of component at a time.
//!
//! An engine finds a component through several tables. In a short loop over one type it looks the type up once, and
//! the processor's waits for those tables overlap.

use super::composition::Portion;
use super::{ComponentIndex, EntityKey, Replicated, RowReader, RowRef, Store, StructCodec};
use crate::schema::{Erased, FieldMask};
use crate::wire::Malformed;

/// The writes to so many entities stay in the processor's nearest cache.
const MAX_WRITES: usize = 128;
/// In lanes.
const NARROW: usize = 4;

/// The writes to one type of component.
struct Queue {
    len: usize,
    entities: [EntityKey; MAX_WRITES],
    /// For each of those, the fields to write, and all the component's lanes.
    fields: [u64; MAX_WRITES],
    lanes: Box<[i64]>,
}

/// What is to be written into components of one type, as a [`Store`] is given it.
pub struct Writes<'a> {
    entities: &'a [EntityKey],
    queue: &'a Queue,
    codec: &'a StructCodec,
    outcome: Result<(), Malformed>,
}

impl<'a> Writes<'a> {
    /// Whose components they are, in order. An entity may be there twice.
    pub fn entities(&self) -> &'a [EntityKey] {
        self.entities
    }

    #[inline(always)]
    fn get(&self, index: usize) -> (RowRef<'a>, FieldMask) {
        let default = self.codec.default_row();
        let lanes = &self.queue.lanes[index * default.lanes.len()..][..default.lanes.len()];
        (RowRef::new(lanes, &default.values), self.queue.fields[index].into())
    }

    /// Makes the write for the entity at `index`, whose component is `value`.
    pub fn apply_erased(&mut self, index: usize, value: &mut Erased) {
        let (row, fields) = self.get(index);
        self.outcome = self.outcome.and(self.codec.apply(row, value, fields));
    }

    /// The same for a caller that knows the type.
    #[inline(always)]
    pub fn apply<S: Replicated>(&mut self, index: usize, value: &mut S) {
        let (row, fields) = self.get(index);
        let mut reader = RowReader::new((row, self.codec.layout()), fields, None);
        S::dequantize(value, &mut reader);
        if let Err(malformed) = reader.finish() {
            self.outcome = Err(malformed);
        }
    }
}

#[derive(Default)]
pub(crate) struct WriteBatch {
    by_component: Vec<Option<Box<Queue>>>,
    /// Those that have any.
    components: Vec<ComponentIndex>,
    /// How many entities it has.
    len: usize,
    /// The last type and fields that lay in one component. Most updates are like the one before.
    last: Option<((usize, u64), Portion)>,
}

impl WriteBatch {
    /// Keeps the `fields` of an entity's row if they all are its components' lanes, and says whether it has. It must
    /// not be full.
    #[inline(always)]
    pub(crate) fn add<'a>(
        &mut self,
        entity: EntityKey,
        (kind, codec): (usize, impl FnOnce() -> &'a StructCodec),
        (row, fields): (RowRef, FieldMask),
    ) -> bool {
        let Ok(fields) = u64::try_from(fields) else { return false };
        match self.last {
            Some((last, portion)) if last == (kind, fields) => self.push(entity, row, portion),
            _ => {
                if !self.add_portions(entity, (kind, codec()), (row, fields)) {
                    return false;
                }
            }
        }
        self.len += 1;
        true
    }

    #[inline(never)]
    fn add_portions(
        &mut self,
        entity: EntityKey,
        (kind, codec): (usize, &StructCodec),
        (row, fields): (RowRef, u64),
    ) -> bool {
        let Some(portions) = codec.composition().and_then(|it| it.split(fields)) else {
            return false;
        };
        for portion in portions {
            let place = usize::from(portion.component);
            self.by_component.resize_with(self.by_component.len().max(place + 1), || None);
            self.by_component[place].get_or_insert_with(|| {
                let (entities, lanes) =
                    ([EntityKey::NONE; MAX_WRITES], vec![0; portion.width * MAX_WRITES + NARROW]);
                Box::new(Queue { len: 0, entities, fields: [0; MAX_WRITES], lanes: lanes.into() })
            });
            self.push(entity, row, portion);
            if portion.is_all {
                self.last = Some(((kind, fields), portion));
            }
        }
        true
    }

    #[inline(always)]
    fn push(&mut self, entity: EntityKey, row: RowRef, portion: Portion) {
        let Portion { component, first_lane, width, fields, .. } = portion;
        let queue = self.by_component[usize::from(component)].as_deref_mut().expect(MADE);
        let index = queue.len % MAX_WRITES;
        if index == 0 {
            self.components.push(component);
        }
        (queue.entities[index], queue.fields[index], queue.len) = (entity, fields, index + 1);
        // Most components are narrow, and a copy of a fixed size needs no choices. The next write overwrites the spare lanes.
        match row.lanes[first_lane..].first_chunk::<NARROW>().filter(|_| width <= NARROW) {
            Some(lanes) => queue.lanes[index * width..][..NARROW].copy_from_slice(lanes),
            None => queue.lanes[index * width..][..width]
                .copy_from_slice(&row.lanes[first_lane..][..width]),
        }
    }

    #[inline]
    pub(crate) fn is_full(&self) -> bool {
        self.len >= MAX_WRITES
    }

    /// Empties it. A component that its entity lacks is not inserted.
    pub(crate) fn write<'a>(
        &mut self,
        store: &mut dyn Store,
        codec_of: impl Fn(ComponentIndex) -> &'a StructCodec,
    ) -> Result<(), Malformed> {
        let mut outcome = Ok(());
        for component in self.components.drain(..) {
            let queue = self.by_component[usize::from(component)].as_deref_mut().expect(MADE);
            let entities = &queue.entities[..std::mem::take(&mut queue.len)];
            let mut writes = Writes { entities, queue, codec: codec_of(component), outcome };
            store.write_all(component, &mut writes);
            outcome = writes.outcome;
        }
        self.len = 0;
        outcome
    }
}

const MADE: &str = "a queue is made for a component's first write";
