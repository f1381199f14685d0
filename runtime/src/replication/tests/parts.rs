//! Three component types, described by hand.

use std::marker::PhantomData;

use crate::insight::Diagnostics;
use crate::replication::PartType;
use crate::schema::{Conversions, Erased, FieldOptions, Net, Point};
use crate::state::{Describer, Replicated, RowReader, RowWriter, StructCodec};
use crate::wire::{Exact, Rule};

const EXACT: Rule<Exact> = Rule::new(Exact);

pub(crate) const POSITION: usize = 0;
pub(crate) const HEALTH: usize = 1;
pub(crate) const NAME: usize = 2;
pub(crate) const KINDS: usize = 3;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Position(pub(crate) [f32; 2]);

impl Replicated for Position {
    fn describe(default: &Self, fields: &mut Describer) {
        let options = FieldOptions { location: true, ..FieldOptions::NONE };
        let access = Conversions::<[f32; 2]>(PhantomData).access();
        fields.field("at", EXACT, &options, access, &default.0);
    }

    fn quantize(this: &Self, row: &mut RowWriter) {
        row.put(EXACT, &this.0);
    }

    fn dequantize(this: &mut Self, row: &mut RowReader) {
        row.get(EXACT, &mut this.0);
    }

    fn location(this: &Self) -> Option<Point> {
        Some([this.0[0].into(), this.0[1].into(), 0.0])
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Health {
    pub(crate) points: u32,
    /// Only the owner sees it, and it goes back to zero for a former one.
    pub(crate) armour: u32,
}

impl Replicated for Health {
    fn describe(default: &Self, fields: &mut Describer) {
        fields.field("points", EXACT, &FieldOptions::NONE, (), &default.points);
        let options =
            FieldOptions { condition: Some("net.owner"), reset: true, ..FieldOptions::NONE };
        fields.field("armour", EXACT, &options, (), &default.armour);
    }

    fn quantize(this: &Self, row: &mut RowWriter) {
        row.put(EXACT, &this.points);
        row.put(EXACT, &this.armour);
    }

    fn dequantize(this: &mut Self, row: &mut RowReader) {
        row.get(EXACT, &mut this.points);
        row.get(EXACT, &mut this.armour);
    }

    fn hidden(_: &Self, net: &Net) -> u128 {
        if net.owner { 0 } else { 0b10 }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Name(pub(crate) String);

impl Replicated for Name {
    fn describe(default: &Self, fields: &mut Describer) {
        fields.field("text", EXACT, &FieldOptions::NONE, (), &default.0);
    }

    fn quantize(this: &Self, row: &mut RowWriter) {
        row.put(EXACT, &this.0);
    }

    fn dequantize(this: &mut Self, row: &mut RowReader) {
        row.get(EXACT, &mut this.0);
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Part {
    Position(Position),
    Health(Health),
    Name(Name),
}

impl Part {
    pub(crate) fn default_of(kind: usize) -> Self {
        match kind {
            POSITION => Self::Position(Position::default()),
            HEALTH => Self::Health(Health::default()),
            _ => Self::Name(Name::default()),
        }
    }

    pub(crate) fn kind(&self) -> usize {
        match self {
            Self::Position(_) => POSITION,
            Self::Health(_) => HEALTH,
            Self::Name(_) => NAME,
        }
    }

    pub(crate) fn erased(&self) -> &Erased {
        match self {
            Self::Position(value) => value,
            Self::Health(value) => value,
            Self::Name(value) => value,
        }
    }

    pub(crate) fn erased_mut(&mut self) -> &mut Erased {
        match self {
            Self::Position(value) => value,
            Self::Health(value) => value,
            Self::Name(value) => value,
        }
    }
}

/// What both ends know of the types.
pub(crate) struct Types {
    codecs: [StructCodec; KINDS],
    diagnostics: Diagnostics,
}

impl Default for Types {
    fn default() -> Self {
        let codecs =
            [StructCodec::of::<Position>(), StructCodec::of::<Health>(), StructCodec::of::<Name>()];
        Self { codecs, diagnostics: Diagnostics::default() }
    }
}

impl Types {
    pub(crate) fn codec(&self, kind: usize) -> &StructCodec {
        &self.codecs[kind]
    }

    pub(crate) fn part_type(&self, kind: usize) -> PartType<'_> {
        let name = ["Position", "Health", "Name"][kind];
        PartType { name, codec: self.codec(kind), has_moves: false }
    }

    pub(crate) fn diagnostics(&self) -> &Diagnostics {
        &self.diagnostics
    }
}
