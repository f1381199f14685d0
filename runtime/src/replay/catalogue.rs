//! A game's types as a replay describes them, for decoding without the game.

use std::sync::Arc;

use foldhash::HashMap;

use super::described::{Described, Layout};
use crate::insight::{Diagnostics, Value};
use crate::interest::Slot;
use crate::recording::{EntityLayout, RpcLayout, TypeLayout};
use crate::replication::{Catalogue, Destination, MAX_COMPONENTS, MAX_COMPOSITIONS, PartType};
use crate::schema::{Access, AnyId, FieldMask, MAX_FIELDS, Motion, Point};
use crate::state::{ComponentIndex, Describer, RowCodec, RowRef, fit_one_row};
use crate::wire::{BitReader, Exact, Malformed, Rule};
use crate::world::ENTITY;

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

/// Each with a tuple of its arguments.
type Rpcs = Arc<[(String, Arc<Layout>)]>;

struct DescribedType {
    name: String,
    codec: RowCodec,
    has_moves: bool,
    rpcs: Rpcs,
}

/// The fields of an actor or of a component.
struct DescribedStruct {
    layout: TypeLayout,
    defaults: Vec<Described>,
}

pub(super) struct DescribedGame {
    /// Those of actors, and then those of entities as they come.
    types: Vec<DescribedType>,
    actor_count: usize,
    /// Each with whether predicted code may insert and remove it.
    components: Vec<(DescribedStruct, bool)>,
    entity_rpcs: Rpcs,
    compositions: HashMap<Box<[ComponentIndex]>, usize>,
    pub(super) diagnostics: Diagnostics,
}

impl DescribedStruct {
    /// All defaults share one limit on memory, by way of `memory`.
    fn new(layout: TypeLayout, memory: &mut BitReader<'static>) -> Result<Self, Malformed> {
        if layout.fields.len() > MAX_FIELDS {
            return Err(Malformed("a type has too many fields"));
        }
        let mut defaults = Vec::new();
        for field in &layout.fields {
            let mut reader = memory.followed_by(&field.default);
            defaults.push(Described::read_as(Layout::new(&field.nodes)?.into(), &mut reader)?);
            *memory = reader.followed_by(&[]);
        }
        Ok(Self { layout, defaults })
    }

    fn describe(&self, describer: &mut Describer) {
        for (field, default) in self.layout.fields.iter().zip(&self.defaults) {
            describer.field(&field.name, Rule::new(Exact), &field.options(), FirstNumbers, default);
        }
    }
}

fn describe_rpcs(rpcs: &[RpcLayout]) -> Result<Rpcs, Malformed> {
    let describe = |rpc: &RpcLayout| {
        Ok((rpc.name.clone(), Layout::of_tuple(&rpc.nodes, rpc.has_result.into())?.into()))
    };
    rpcs.iter().map(describe).collect()
}

impl DescribedGame {
    pub(super) fn new(layouts: Vec<TypeLayout>, entities: EntityLayout) -> Result<Self, Malformed> {
        let (mut types, mut memory) = (Vec::new(), BitReader::new(&[]));
        for layout in layouts {
            let (described, mut describer) =
                (DescribedStruct::new(layout, &mut memory)?, Describer::default());
            described.describe(&mut describer);
            let TypeLayout { name, has_moves, rpcs, .. } = described.layout;
            types.push(DescribedType {
                name,
                codec: describer.finish(),
                has_moves,
                rpcs: describe_rpcs(&rpcs)?,
            });
        }
        let mut components = Vec::new();
        for (layout, is_predicted) in entities.components {
            components.push((DescribedStruct::new(layout, &mut memory)?, is_predicted));
        }
        if components.len() > MAX_COMPONENTS {
            return Err(Malformed("there are too many components"));
        }
        Ok(Self {
            actor_count: types.len(),
            types,
            components,
            entity_rpcs: describe_rpcs(&entities.rpcs)?,
            compositions: HashMap::default(),
            diagnostics: Diagnostics::with_values(),
        })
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
        self.actor_count
    }

    fn component_count(&self) -> usize {
        self.components.len()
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
    fn compose(&mut self, components: &[ComponentIndex]) -> Option<usize> {
        if let Some(kind) = self.compositions.get(components) {
            return Some(*kind);
        }
        let all: Vec<_> =
            components.iter().map(|index| &self.components[usize::from(*index)]).collect();
        if !fit_one_row(all.iter().map(|(it, _)| it.defaults.len()))
            || self.compositions.len() == MAX_COMPOSITIONS
        {
            return None;
        }
        let mut describer = Describer::default();
        for (component, _) in &all {
            describer.flatten(&component.layout.name, &|describer| component.describe(describer));
        }
        let names = all.iter().map(|(component, _)| component.layout.name.clone()).collect();
        describer.absences(names, all.iter().any(|(_, is_predicted)| *is_predicted));
        let has_moves = all.iter().any(|(component, _)| component.layout.has_moves);
        let (name, rpcs) = (ENTITY.to_owned(), Arc::clone(&self.entity_rpcs));
        self.compositions.insert(components.into(), self.types.len());
        self.types.push(DescribedType { name, codec: describer.finish(), has_moves, rpcs });
        Some(self.types.len() - 1)
    }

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
