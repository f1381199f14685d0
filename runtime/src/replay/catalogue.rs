//! A game's types as a replay describes them, for decoding without the game.

use std::sync::Arc;

use super::described::{Described, Layout};
use crate::insight::{Diagnostics, Value};
use crate::interest::Slot;
use crate::recording::TypeLayout;
use crate::replication::{Catalogue, Destination, PartType};
use crate::schema::{Access, AnyId, FieldMask, MAX_FIELDS, Motion, Point};
use crate::state::{Describer, RowCodec, RowRef};
use crate::wire::{BitReader, Exact, Malformed, Rule};

/// Reads a location or a velocity as netrole's own vector types do.
#[derive(Clone, Copy)]
struct FirstNumbers;

impl Access<Described> for FirstNumbers {
    fn motion(self, value: &Described) -> Option<Motion> {
        Some((value.to_xyz(), None))
    }

    // There is no actor to move.
    fn set(self, _: &mut Described, _: Point) {}
}

struct DescribedType {
    name: String,
    codec: RowCodec,
    has_moves: bool,
    /// Each with a tuple of its arguments.
    rpcs: Vec<(String, Arc<Layout>)>,
}

pub(super) struct DescribedGame {
    types: Vec<DescribedType>,
    pub(super) diagnostics: Diagnostics,
}

impl DescribedGame {
    pub(super) fn new(layouts: Vec<TypeLayout>) -> Result<Self, Malformed> {
        let mut types = Vec::new();
        // All defaults share one limit on memory.
        let mut last_reader = BitReader::new(&[]);
        for TypeLayout { name, has_moves, fields, rpcs } in &layouts {
            if fields.len() > MAX_FIELDS {
                return Err(Malformed("a type has too many fields"));
            }
            let mut describer = Describer::default();
            for field in fields {
                last_reader = last_reader.followed_by(&field.default);
                let default =
                    Described::read_as(Layout::new(&field.nodes)?.into(), &mut last_reader)?;
                describer.field(
                    &field.name,
                    Rule::new(Exact),
                    &field.options(),
                    FirstNumbers,
                    &default,
                );
            }
            let rpcs = rpcs.iter().map(|rpc| {
                Ok((rpc.name.clone(), Layout::of_tuple(&rpc.nodes, rpc.has_result.into())?.into()))
            });
            let (codec, rpcs) = (describer.finish(), rpcs.collect::<Result<_, _>>()?);
            types.push(DescribedType { name: name.clone(), codec, has_moves: *has_moves, rpcs });
        }
        Ok(Self { types, diagnostics: Diagnostics::with_values() })
    }

    /// Returns the RPC's name and its arguments.
    pub(super) fn read_call(
        &self,
        kind: usize,
        rpc: usize,
        reader: &mut BitReader,
    ) -> Result<(String, Vec<Value>), Malformed> {
        let (name, layout) =
            self.types[kind].rpcs.get(rpc).ok_or(Malformed("a call names no RPC"))?;
        let arguments = Described::read_as(Arc::clone(layout), reader)?.to_values();
        reader.finish().map(|()| (name.clone(), arguments))
    }
}

impl Catalogue for DescribedGame {
    fn type_count(&self) -> usize {
        self.types.len()
    }

    fn part_type(&self, kind: usize) -> PartType<'_> {
        let DescribedType { name, codec, has_moves, .. } = &self.types[kind];
        PartType { name, codec, has_moves: *has_moves }
    }

    fn diagnostics(&self) -> &Diagnostics {
        &self.diagnostics
    }
}

impl Destination for DescribedGame {
    /// An update's event has been noted by now, and there is no actor to write to.
    fn write_now(
        &mut self,
        _: (Slot, AnyId),
        _: RowRef,
        _: FieldMask,
        _: u64,
    ) -> Result<bool, Malformed> {
        Ok(true)
    }
}
