//! Lays the components of an entity out in one row, so that they are sent and applied as one.
//!
//! The row has each component's fields in turn. After those, a bit for each says whether it is absent, so
//! that a component can go and come back without a change of layout. An absent one has its defaults.

use super::codec::FieldLanes;
use super::coder::load;
use super::quantize::Position;
use super::{
    Bundle, ComponentIndex, Describer, Fields, FieldsMut, Functions, RowCodec, RowReader, RowRef,
    RowWriter, Store,
};
use crate::schema::{Erased, FieldMask, MAX_FIELDS, Net, Point, Pose, Quaternion, bit};
use crate::wire::Malformed;

/// Each has a bit in a word.
pub(crate) const MAX_COMPONENTS_PER_ENTITY: usize = u64::BITS as usize;

/// Whether an entity can have components with so many fields each. Two more say which are absent.
pub(crate) fn fit_one_row(field_counts: impl ExactSizeIterator<Item = usize>) -> bool {
    field_counts.len() <= MAX_COMPONENTS_PER_ENTITY && field_counts.sum::<usize>() + 2 <= MAX_FIELDS
}

/// What a composition needs of a type of component.
pub(crate) struct Component<'a> {
    pub(crate) index: ComponentIndex,
    pub(crate) name: &'a str,
    pub(crate) functions: Functions,
    /// Predicted code may insert and remove it.
    pub(crate) is_predicted: bool,
}

struct Member {
    component: ComponentIndex,
    functions: Functions,
    default: Box<Erased>,
    start: Position,
    lane_count: usize,
    fields: FieldMask,
    /// The field that says whether it is absent.
    absence: FieldMask,
    is_predicted: bool,
}

/// One component's share of some fields of a row.
#[derive(Clone, Copy)]
pub(super) struct Portion {
    pub(super) component: ComponentIndex,
    /// Where all its lanes are.
    pub(super) first_lane: usize,
    pub(super) width: usize,
    /// As the component numbers them.
    pub(super) fields: u64,
    /// No other component has any.
    pub(super) is_all: bool,
}

/// A field with a bit for each absent member, by its place.
#[derive(Clone, Copy)]
struct Absence {
    position: Position,
    places: u64,
}

pub(crate) struct Composition {
    /// In the order of the schema.
    members: Vec<Member>,
    components: Box<[ComponentIndex]>,
    absences: Vec<Absence>,
    /// The places of the members that have the entity's location and its rotation.
    location: Option<usize>,
    rotation: Option<usize>,
    /// Of the first 64 fields, the members' that lie in lanes.
    flat: u64,
}

impl Member {
    fn reader<'a>(
        &self,
        (row, layout): (RowRef<'a>, &'a [FieldLanes]),
        fields: FieldMask,
    ) -> RowReader<'a> {
        RowReader::new((row, &layout[self.start.field..]), self.own(fields), None)
    }

    /// Those of an entity's `fields` that are its own, as the component numbers them.
    fn own(&self, fields: FieldMask) -> FieldMask {
        (fields & self.fields) >> self.start.field
    }

    #[inline]
    fn apply(
        &self,
        row: (RowRef, &[FieldLanes]),
        value: &mut Erased,
        fields: FieldMask,
    ) -> Result<(), Malformed> {
        let mut reader = self.reader(row, fields);
        (self.functions.dequantize)(value, &mut reader);
        reader.finish()
    }
}

impl Composition {
    pub(super) fn new<'a>(components: impl Iterator<Item = Component<'a>>) -> (Self, RowCodec) {
        let (mut describer, mut members, mut names) =
            (Describer::default(), Vec::new(), Vec::new());
        for Component { index: component, name, functions, is_predicted } in components {
            let (default, start) = ((functions.new)(), describer.position());
            describer.flatten(name, &|describer| (functions.describe)(&*default, describer));
            names.push(name.to_owned());
            let fields = bit(describer.position().field) - bit(start.field);
            members.push(Member {
                component,
                functions,
                default,
                start,
                lane_count: describer.position().lane - start.lane,
                fields,
                absence: 0,
                is_predicted,
            });
        }
        let mut absences = Vec::new();
        let has_predicted = members.iter().any(|member| member.is_predicted);
        for (position, is_predicted) in describer.absences(names, has_predicted) {
            let mut places = 0;
            for (place, member) in members.iter_mut().enumerate() {
                if member.is_predicted == is_predicted {
                    member.absence = bit(position.field);
                    places |= 1 << place;
                }
            }
            absences.push(Absence { position, places });
        }
        let rows = describer.finish();
        let having = |field: FieldMask| members.iter().position(|it| it.fields & field != 0);
        let composition = Self {
            components: members.iter().map(|member| member.component).collect(),
            location: having(rows.descriptor().location),
            rotation: having(rows.descriptor().rotation),
            flat: (members.iter().fold(0, |all, it| all | it.fields) & !rows.shared_fields())
                as u64,
            members,
            absences,
        };
        (composition, rows)
    }

    /// In ascending order. A component's *place* is its index here.
    #[inline]
    pub(crate) fn components(&self) -> &[ComponentIndex] {
        &self.components
    }

    #[inline]
    pub(crate) fn place_of(&self, component: ComponentIndex) -> Option<usize> {
        self.components.iter().position(|other| *other == component)
    }

    /// The fields of a component, without the one that says whether it is there.
    pub(crate) fn fields_of(&self, component: ComponentIndex) -> FieldMask {
        self.place_of(component).map_or(0, |place| self.members[place].fields)
    }

    /// The share of each component that has any of `fields`. `None` unless they all lie in lanes.
    pub(super) fn split(&self, fields: u64) -> Option<impl Iterator<Item = Portion>> {
        (fields & !self.flat == 0).then_some(())?;
        let members = self.members.iter().filter(move |member| member.fields as u64 & fields != 0);
        Some(members.map(move |member| Portion {
            component: member.component,
            first_lane: member.start.lane,
            width: member.lane_count,
            fields: member.own(fields.into()) as u64,
            is_all: fields & !(member.fields as u64) == 0,
        }))
    }

    /// Reads the entity's pose from `value`, its component at `place`, and says whether that has all of it.
    #[inline]
    pub(crate) fn read_pose(
        &self,
        (place, value): (usize, &Erased),
        location: &mut Option<Point>,
        set_rotation: impl FnOnce(Option<Quaternion>),
    ) -> bool {
        if self.location != Some(place) || self.rotation.is_some_and(|other| other != place) {
            return false;
        }
        let functions = &self.members[place].functions;
        (functions.locate)(value, location);
        if self.rotation.is_some() {
            set_rotation(Pose::new(None, (functions.rotation)(value)).rotation);
        }
        true
    }

    pub(super) fn default_bundle(&self) -> Bundle {
        let mut bundle = Bundle::default();
        for member in &self.members {
            bundle.insert(Bundle::KEY, member.component, (member.functions.new)());
        }
        bundle
    }

    /// Looks only at the members that are among `places`. An entity that has gone leaves the row as it is.
    #[inline(always)]
    pub(super) fn quantize(&self, entity: Fields, places: u64, row: &mut RowWriter) {
        let ((store, key), wanted) = (entity.into_entity(), row.wanted());
        let (mut seen, mut absent) = (0, 0);
        let mut left = places;
        while let Some(member) = self.members.get(left.trailing_zeros() as usize) {
            let place = left.trailing_zeros();
            left &= left - 1;
            if wanted & (member.fields | member.absence) == 0 {
                continue;
            }
            seen |= 1 << place;
            row.seek(member.start);
            let quantize = member.functions.quantize;
            if !store.quantize(key, member.component, row, quantize) {
                if !store.contains(key) {
                    return;
                }
                absent |= 1 << place;
                quantize(&*member.default, row);
            }
        }
        for &Absence { position, places } in &self.absences {
            row.put_bits(position, places & seen, absent);
        }
    }

    /// A component is inserted or removed only if the field that says so is among `fields`.
    pub(super) fn dequantize(
        &self,
        row: (RowRef, &[FieldLanes]),
        entity: FieldsMut,
        fields: FieldMask,
    ) -> Result<(), Malformed> {
        let ((store, key), mut outcome) = (entity.into_entity(), Ok(()));
        for (place, member) in self.members.iter().enumerate() {
            if fields & (member.fields | member.absence) == 0 {
                continue;
            }
            let is_decided = fields & member.absence != 0;
            if is_decided && self.absent(row.0) >> place & 1 == 1 {
                store.remove(key, member.component);
                continue;
            }
            let is_present = match fields & member.fields {
                0 => store.read(key, member.component, &mut |_| ()),
                _ => store.write(key, member.component, &mut |value| {
                    outcome = outcome.and(member.apply(row, value, fields));
                }),
            };
            if is_decided && !is_present {
                let mut value = (member.functions.new)();
                outcome = outcome.and(member.apply(row, &mut *value, member.fields));
                store.insert(key, member.component, value);
            }
        }
        outcome
    }

    fn absent(&self, row: RowRef) -> u64 {
        let word = |absence: &Absence| *load::<u64>(&row, absence.position.lane) & absence.places;
        self.absences.iter().fold(0, |all, absence| all | word(absence))
    }

    /// The defaults of an absent component are no secret, and take the place of what a client had.
    pub(super) fn hidden(&self, entity: Fields, net: &Net) -> FieldMask {
        let ((store, key), mut hidden) = (entity.into_entity(), 0);
        for member in self.members.iter().filter(|member| member.fields != 0) {
            let is_present = store.read(key, member.component, &mut |value| {
                hidden |= (member.functions.hidden)(value, net) << member.start.field;
            });
            // The row of an entity that has gone keeps its last values, which nothing can judge any more.
            if !is_present && !store.contains(key) {
                return FieldMask::MAX;
            }
        }
        hidden
    }

    #[inline]
    fn ask<T>(
        &self,
        entity: Fields,
        place: Option<usize>,
        ask: impl Fn(&Functions, &Erased) -> Option<T>,
    ) -> Option<T> {
        let ((store, key), member, mut answer) =
            (entity.into_entity(), &self.members[place?], None);
        store.read(key, member.component, &mut |value| answer = ask(&member.functions, value));
        answer
    }

    #[inline]
    pub(super) fn location(&self, entity: Fields) -> Option<Point> {
        self.ask(entity, self.location, |functions, value| functions.location(value))
    }

    pub(super) fn rotation(&self, entity: Fields) -> Option<Quaternion> {
        self.ask(entity, self.rotation, |functions, value| (functions.rotation)(value))
    }

    pub(super) fn set_pose(&self, entity: FieldsMut, pose: Pose) {
        let (store, key) = entity.into_entity();
        let parts = [
            (self.location, Pose { rotation: None, ..pose }),
            (self.rotation, Pose { location: None, ..pose }),
        ];
        for (place, part) in parts {
            if let Some(member) = place.map(|place| &self.members[place]) {
                store.write(key, member.component, &mut |value| {
                    (member.functions.set_pose)(value, part)
                });
            }
        }
    }

    /// Returns those of the members' `fields` that need no other copying.
    pub(super) fn clone_predicted(
        &self,
        from: Fields,
        to: FieldsMut,
        fields: FieldMask,
    ) -> FieldMask {
        // A snapshot must say what was absent. The game's entity keeps what only the server adds and removes.
        let is_snapshot = matches!(to, FieldsMut::Struct(_));
        let ((source, from), (target, to)) = (from.into_entity(), to.into_entity());
        let mut done = 0;
        for member in self.members.iter().filter(|it| (it.fields | it.absence) & fields != 0) {
            let follows = is_snapshot || fields & member.absence != 0;
            let is_present = source.read(from, member.component, &mut |value| {
                let mut clone = |copy: &mut Erased| {
                    let cloned =
                        (member.functions.clone_predicted)(value, copy, member.own(fields));
                    done |= cloned << member.start.field;
                };
                if !target.write(to, member.component, &mut clone) && follows {
                    let mut copy = (member.functions.new)();
                    clone(&mut *copy);
                    target.insert(to, member.component, copy);
                }
            });
            if !is_present {
                done |= member.fields;
                if follows {
                    target.remove(to, member.component);
                }
            }
        }
        done & fields
    }
}
