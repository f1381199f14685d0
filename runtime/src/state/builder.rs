//! Builds a type's descriptor and codec from the fields that generated code lists.

use super::codec::FieldLanes;
use super::coder::{Coder, OlderCoder, TypedCoder};
use super::quantize::Position;
use super::row::Stored;
use super::{Row, RowCodec};
use crate::schema::{Access, Descriptor, FieldMask, FieldOptions, bit, fingerprint};
use crate::wire::{BitWriter, Capture, Exact, LaneKind, Repr, Rule, Shape, Version, Wire, is_flat};

/// Is told each replicated field of a type, in the order of declaration.
#[derive(Default)]
pub struct Describer {
    /// The path of the flattened struct that is being described.
    prefix: String,
    /// The fields that follow are a lendable actor's.
    is_lendable: bool,
    descriptor: Descriptor,
    coders: Vec<Box<dyn Coder>>,
    field_lanes: Vec<FieldLanes>,
    lanes: Vec<i64>,
    values: Vec<Stored>,
    lane_fields: Vec<u8>,
    lane_kinds: Vec<LaneKind>,
    value_fields: Vec<u8>,
}

impl Describer {
    /// Its rows are like those of every other version, so one row can be coded for each.
    pub(super) fn at(version: Version) -> Self {
        Self { descriptor: Descriptor { version, ..Descriptor::default() }, ..Self::default() }
    }

    /// Adds a field, which has the value `default` in the type's `Default`.
    #[inline(never)]
    pub fn field<T: Wire<Q>, Q: Copy + Send + Sync + 'static>(
        &mut self,
        name: &str,
        rule: Rule<Q>,
        options: &FieldOptions,
        access: impl Access<T>,
        default: &T,
    ) {
        let version = self.descriptor.version;
        let repr = T::capture(rule, default, &mut Capture::of_default(version));
        let (mut shape, mut bits) = (Shape::at(version), BitWriter::at(version));
        T::describe(rule, &mut shape);
        T::write(rule, &repr, &mut bits);
        let index = if const { is_flat::<T::Repr>() } {
            let first = self.lanes.len();
            self.lanes.resize(first + T::Repr::LANES, 0);
            repr.pack(&mut self.lanes[first..]);
            first
        } else {
            self.values.push(Stored::new(repr));
            self.values.len() - 1
        };
        self.field_lanes.push(FieldLanes { first: index, steps: T::steps(rule) });
        let coder = Box::new(TypedCoder::<T, Q, _>::new(rule, access, index));
        self.push(name, shape, &bits, options, coder);
    }

    fn push(
        &mut self,
        name: &str,
        mut shape: Shape,
        default: &BitWriter,
        options: &FieldOptions,
        coder: Box<dyn Coder>,
    ) {
        let field = self.coders.len() as u8;
        let (kinds, count) = (
            if self.lanes.len() > self.lane_kinds.len() { shape.lanes() } else { Vec::new() },
            self.lanes.len(),
        );
        // A game's own `Wire` impl may describe other lanes than it has.
        if self.lane_kinds.len() + kinds.len() == count {
            self.lane_kinds.extend(kinds);
        }
        self.lane_kinds.resize(count, LaneKind::Discrete);
        self.lane_fields.resize(self.lanes.len(), field);
        self.value_fields.resize(self.values.len(), field);
        let name = format!("{}{name}", self.prefix);
        let version = self.descriptor.version;
        let is_known = version.knows(options.since);
        let is_downgraded = shape.additions.iter().any(|(since, _)| !version.knows(*since));
        self.coders.push(match is_downgraded {
            true => Box::new(OlderCoder::new(coder, version)),
            false => coder,
        });
        self.descriptor.downgraded |= FieldMask::from(is_known && is_downgraded) << field;
        self.descriptor.additions.append(&mut shape.additions);
        if options.since > 1 {
            self.descriptor.additions.push((options.since, name.clone()));
        }
        let default = default.to_bytes();
        shape.push(format_args!(", default {:08x}", fingerprint([&*default]) as u32));
        self.descriptor.encodings.push((shape.nodes, default));
        if !is_known {
            return self.descriptor.push_unknown(name);
        }
        // A holder writes as an owner does.
        let is_lent = self.is_lendable && !options.from_server && !options.reset;
        let options = FieldOptions { from_owner: options.from_owner || is_lent, ..*options };
        // As for a notify, a client keeps track of what such a field names.
        let options = FieldOptions { notify: options.notify || shape.has_entities, ..options };
        self.descriptor.entities |= FieldMask::from(shape.has_entities) << field;
        self.descriptor.push(name, shape.text, &options);
    }

    /// Says that the type is `lendable`. A struct that is flattened into another has no say.
    pub fn lendable(&mut self) {
        self.is_lendable |= self.prefix.is_empty();
    }

    /// Adds the fields of a struct that the type holds in its field `name`, with `flatten`.
    pub fn flatten(&mut self, name: &str, describe: &dyn Fn(&mut Self)) {
        let outer = self.prefix.len();
        self.prefix.extend([name, "."]);
        describe(self);
        self.prefix.truncate(outer);
    }

    /// Where the next field will lie.
    pub(super) fn position(&self) -> Position {
        Position { field: self.coders.len(), lane: self.lanes.len(), value: self.values.len() }
    }

    /// Adds the fields that follow an entity's components and say which are absent: one for those that only
    /// the server inserts and removes, and one for any that are predicted. Returns each with which it is.
    pub(crate) fn absences(
        &mut self,
        components: Vec<String>,
        has_predicted: bool,
    ) -> Vec<(Position, bool)> {
        self.descriptor.components = components;
        let all = [("absent", false), ("absent_predicted", true)];
        let mut added = Vec::new();
        for (name, predict) in all.into_iter().take(1 + usize::from(has_predicted)) {
            added.push((self.position(), predict));
            self.descriptor.absences |= bit(self.position().field);
            self.field(
                name,
                Rule::new(Exact),
                &FieldOptions { predict, ..FieldOptions::NONE },
                (),
                &0u64,
            );
        }
        added
    }

    pub(crate) fn finish(self) -> RowCodec {
        let default = Row { lanes: self.lanes.into(), values: self.values.into() };
        RowCodec::new(
            self.descriptor,
            default,
            (self.coders, self.field_lanes),
            (self.lane_fields, self.lane_kinds),
            self.value_fields,
        )
    }
}
