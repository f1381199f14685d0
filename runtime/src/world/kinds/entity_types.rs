//! The part of a schema that an engine's entities are made of.

use std::any::TypeId;
use std::sync::Arc;

use super::kind::{ENTITY, describe_fields, describe_rpcs};
use super::{CallType, ComponentType, RpcInfo};
use crate::smoothing::Viewed;
use crate::state::{Component, ComponentIndex, StructCodec, fit_one_row};
use crate::wire::Version;

/// Both lists are in an order that does not depend on the order of registration.
#[derive(Default)]
pub(crate) struct EntityTypes {
    components: Vec<ComponentType>,
    calls: Vec<CallType>,
    rpcs: Arc<[RpcInfo]>,
    viewed: Arc<[Viewed]>,
}

fn describe(component: &ComponentType) -> Vec<(String, String)> {
    let what = match component {
        ComponentType { has_moves: true, .. } => "an input",
        ComponentType { is_predicted: true, .. } => "a component, predict",
        _ => "a component",
    };
    let fields = describe_fields(&component.name, &component.codec);
    std::iter::once((component.name.clone(), what.to_owned())).chain(fields).collect()
}

impl EntityTypes {
    pub(super) fn new(mut components: Vec<ComponentType>, mut calls: Vec<CallType>) -> Self {
        components.sort_by_cached_key(|component| (describe(component), component.path));
        calls.sort_by_cached_key(|call| {
            (describe_rpcs(ENTITY, [&call.info], Version::NEWEST).collect::<Vec<_>>(), call.path)
        });
        let viewed = (0..).zip(&components).filter_map(|(component, of)| {
            let descriptor = of.codec.descriptor();
            (descriptor.interpolated != 0).then_some(Viewed {
                component,
                new_track: of.new_track,
                snap: descriptor.snap,
                is_written_by_owner: descriptor.from_owner != 0,
            })
        });
        Self {
            viewed: viewed.collect(),
            rpcs: calls.iter().map(|call| call.info).collect(),
            components,
            calls,
        }
    }

    pub(crate) fn components(&self) -> &[ComponentType] {
        &self.components
    }

    pub(crate) fn component(&self, index: ComponentIndex) -> &ComponentType {
        &self.components[usize::from(index)]
    }

    pub(crate) fn calls(&self) -> &[CallType] {
        &self.calls
    }

    pub(crate) fn rpcs(&self) -> &Arc<[RpcInfo]> {
        &self.rpcs
    }

    pub(super) fn viewed(&self) -> Arc<[Viewed]> {
        Arc::clone(&self.viewed)
    }

    pub(crate) fn component_index(&self, type_id: TypeId) -> Option<ComponentIndex> {
        (0..).zip(&self.components).find(|(_, it)| it.type_id == type_id).map(|(index, _)| index)
    }

    pub(crate) fn call_index(&self, type_id: TypeId) -> Option<usize> {
        self.calls.iter().position(|call| call.type_id == type_id)
    }

    pub(super) fn description(&self) -> impl Iterator<Item = (String, String)> {
        self.components.iter().flat_map(describe).chain(describe_rpcs(
            ENTITY,
            &*self.rpcs,
            Version::NEWEST,
        ))
    }

    /// Whether one row can hold these components.
    pub(crate) fn fit(&self, components: &[ComponentIndex]) -> bool {
        fit_one_row(
            components.iter().map(|index| self.component(*index).codec.descriptor().names.len()),
        )
    }

    /// For components that [fit](Self::fit), in ascending order.
    pub(super) fn codec_of(&self, components: &[ComponentIndex]) -> StructCodec {
        StructCodec::of_components(components.iter().map(|&index| {
            let ComponentType { name, functions, is_predicted, .. } = self.component(index);
            Component { index, name, functions: *functions, is_predicted: *is_predicted }
        }))
    }
}
