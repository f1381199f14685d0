//! A type's replicated fields, as data.

use std::hash::Hasher;

use super::{FieldMask, FieldOptions, bit};
use crate::wire::{Node, Version};

/// A hash that is the same on every platform and in every build.
pub(crate) fn fingerprint<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> u64 {
    let mut hasher = fnv::FnvHasher::default();
    for part in parts {
        hasher.write(part);
        hasher.write(&[0xff]);
    }
    hasher.finish()
}

/// Which fields a type has, and which of them have which options. It never changes once it is built.
#[derive(Debug, Default)]
pub(crate) struct Descriptor {
    pub(crate) version: Version,
    /// With the path of a flattened struct before each of its own.
    pub(crate) names: Vec<String>,
    pub(crate) shapes: Vec<String>,
    /// With these a field can be decoded without its Rust type: its nodes, and its default as written.
    pub(crate) encodings: Vec<(Vec<Node>, Vec<u8>)>,
    pub(crate) conditions: Vec<Option<&'static str>>,
    /// Of an entity: the names of the components that it has room for, and the fields that say which are absent.
    pub(crate) components: Vec<String>,
    pub(crate) absences: FieldMask,
    /// Those that the descriptor's version of the game has. A later one has a place in the rows, and is in no mask.
    pub(crate) all: FieldMask,
    /// Those whose values can have a variant or a member that this version lacks.
    pub(crate) downgraded: FieldMask,
    /// Each `since` in the fields, with the name of what has it.
    pub(crate) additions: Vec<(u32, String)>,
    pub(crate) conditional: FieldMask,
    pub(crate) reset: FieldMask,
    pub(crate) notified: FieldMask,
    pub(crate) from_owner: FieldMask,
    pub(crate) location: FieldMask,
    pub(crate) velocity: FieldMask,
    pub(crate) rotation: FieldMask,
    /// What moves change and corrections restore: the `predict` fields and the state.
    pub(crate) predicted: FieldMask,
    pub(crate) interpolated: FieldMask,
    /// The fields that decide what a view shows: the interpolated ones, and their velocity.
    pub(crate) smoothed: FieldMask,
    pub(crate) rewound: FieldMask,
    /// Those that hold an engine's entities, which are mapped to ids and back.
    pub(crate) entities: FieldMask,
    /// Some condition may read `net.dirty`, which takes work for each client and change.
    pub(crate) reads_dirty: bool,
    /// How far a client's extrapolation of the location may be out.
    pub(crate) tolerance: Option<f64>,
    /// From this distance on, a jump of the location is not smoothed.
    pub(crate) snap: Option<f64>,
}

impl Descriptor {
    /// Adds a field that the descriptor's version lacks.
    pub(crate) fn push_unknown(&mut self, name: String) {
        self.names.push(name);
        self.shapes.push(String::new());
        self.conditions.push(None);
    }

    pub(crate) fn push(&mut self, name: String, mut shape: String, options: &FieldOptions) {
        let field = bit(self.names.len());
        // Each of an entity's components may have one of these, and the first counts.
        let location = options.location && self.location == 0;
        let velocity = options.velocity && self.velocity == 0;
        let rotation = options.rotation && self.rotation == 0;
        // A notify is local, so two builds may differ in it.
        for (mask, is_set, word) in [
            (&mut self.all, true, ""),
            (&mut self.notified, options.notify, ""),
            (&mut self.conditional, options.condition.is_some(), ", conditional"),
            (&mut self.reset, options.reset, ", reset"),
            (&mut self.from_owner, options.from_owner, ", from owner"),
            (&mut self.location, location, ", location"),
            (&mut self.velocity, velocity, ", velocity"),
            (&mut self.rotation, rotation, ", rotation"),
            (&mut self.predicted, options.predict, ", predict"),
            (&mut self.interpolated, options.interpolate, ", interpolate"),
            (&mut self.rewound, options.rewind, ", rewind"),
        ] {
            if is_set {
                *mask |= field;
                shape.push_str(word);
            }
        }
        if options.state && !options.from_owner {
            self.predicted |= field;
        }
        if self.interpolated != 0 {
            self.smoothed = self.interpolated | self.velocity;
        }
        self.reads_dirty |= options.reads_dirty;
        if location {
            (self.tolerance, self.snap) = (options.tolerance, options.snap);
        }
        self.names.push(name);
        self.shapes.push(shape);
        self.conditions.push(options.condition);
    }
}
