//! What each lane of a flat value holds, for a comparison that allows for rounding.

use super::Node;

/// Floats that differ by less than this, or than this share of themselves, differ by noise.
const ABSOLUTE_NOISE: f64 = 1e-4;
const RELATIVE_NOISE: f64 = 1e-6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LaneKind {
    /// A count, a flag, an id or a variant.
    Discrete,
    /// A quantiser's level.
    Level,
    /// The bits of a float.
    F32,
    F64,
}

/// What two values of a lane may differ by and still be near.
#[derive(Clone, Copy)]
pub(crate) struct Leeway {
    /// One level of a quantiser.
    pub(crate) has_rounding: bool,
    /// What the order of a physics engine's sums does to a float.
    pub(crate) has_noise: bool,
}

impl LaneKind {
    #[inline]
    pub(crate) fn is_near(self, a: i64, b: i64, leeway: Leeway) -> bool {
        let is_noise = |[a, b]: [f64; 2]| {
            leeway.has_noise
                && (a - b).abs() <= ABSOLUTE_NOISE + RELATIVE_NOISE * a.abs().min(b.abs())
        };
        a == b
            || match self {
                Self::Discrete => false,
                Self::Level => leeway.has_rounding && a.abs_diff(b) == 1,
                Self::F32 => is_noise([a, b].map(|bits| f32::from_bits(bits as u32).into())),
                Self::F64 => is_noise([a, b].map(|bits| f64::from_bits(bits as u64))),
            }
    }
}

/// The lanes of the flat type that `nodes` starts with. `scalars` has those of each of its scalars in turn.
pub(super) fn lanes_of<'a>(
    nodes: &mut impl Iterator<Item = &'a Node>,
    scalars: &mut impl Iterator<Item = &'static [LaneKind]>,
) -> Vec<LaneKind> {
    let Some(node) = nodes.next() else { return Vec::new() };
    let mut members =
        |count: usize| (0..count).flat_map(|_| lanes_of(nodes, scalars)).collect::<Vec<_>>();
    match node {
        Node::Scalar(_) => scalars.next().unwrap_or_default().to_vec(),
        Node::Array { len, .. } => members(1).repeat(*len),
        Node::Tuple(count) => members(*count),
        Node::Option => overlay(vec![Vec::new(), members(1)]),
        Node::Result => overlay(vec![members(1), members(1)]),
        Node::Choice(variants) => {
            overlay(variants.iter().map(|(_, names)| members(names.len())).collect())
        }
        Node::Box | Node::List { .. } | Node::Recursion(_) => Vec::new(),
    }
}

/// Variants share their lanes, after one that says which is there.
fn overlay(variants: Vec<Vec<LaneKind>>) -> Vec<LaneKind> {
    let widest = variants.iter().map(Vec::len).max().unwrap_or_default();
    let shared = (0..widest).filter_map(|lane| {
        let kinds = variants.iter().filter_map(|variant| variant.get(lane).copied());
        kinds.reduce(|a, b| if a == b { a } else { LaneKind::Discrete })
    });
    (variants.len() > 1).then_some(LaneKind::Discrete).into_iter().chain(shared).collect()
}

#[cfg(test)]
mod tests {
    use super::LaneKind::*;
    use super::*;
    use crate::wire::{Exact, Repr, Rule, Shape, Wire};

    #[derive(netrole_macros::Wire)]
    enum Pose {
        Lying(f32, f64),
        Standing(
            #[wire(quantize(step = 0.1))] [f32; 1],
            f64,
            #[wire(quantize(rotation, bits = 8))] [f32; 4],
        ),
    }

    #[test]
    fn each_lane_of_a_nested_type_has_its_kind() {
        type Nested = (Option<Pose>, (), u8);
        let mut shape = Shape::default();
        Nested::describe(Rule::new(Exact), &mut shape);
        assert_eq!(
            shape.lanes(),
            [Discrete, Discrete, Discrete, F64, Discrete, Level, Level, Level, Discrete]
        );
        assert_eq!(shape.lanes().len(), <Nested as Wire>::Repr::LANES);
    }

    #[test]
    fn floats_are_near_only_by_noise_and_never_to_infinity() {
        let is_near = |a: f32, b: f32, has_noise| {
            F32.is_near(
                a.to_bits().into(),
                b.to_bits().into(),
                Leeway { has_rounding: true, has_noise },
            )
        };
        assert!(is_near(-1e-5, 1e-5, true) && !is_near(-1e-5, 1e-5, false));
        assert!(!is_near(1.0, 1.001, true) && !is_near(f32::INFINITY, 1.0, true));
    }
}
