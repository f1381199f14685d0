//! The facts about a type's fields that untyped code needs.

use std::hash::Hasher;

use super::{FieldMask, FieldOptions, bit};

/// A hash that is the same on every platform and in every build.
pub(crate) fn fingerprint<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> u64 {
    let mut hasher = fnv::FnvHasher::default();
    for part in parts {
        hasher.write(part);
        hasher.write(&[0xff]);
    }
    hasher.finish()
}

/// Which fields have which options.
#[derive(Debug, Default)]
pub struct Layout {
    /// With the path of a flattened struct before each of its own.
    pub(crate) names: Vec<String>,
    pub(crate) shapes: Vec<String>,
    pub(crate) all: FieldMask,
    pub(crate) conditional: FieldMask,
    pub(crate) reset: FieldMask,
    pub(crate) notified: FieldMask,
    pub(crate) from_owner: FieldMask,
    pub(crate) location: FieldMask,
    pub(crate) velocity: FieldMask,
}

impl Layout {
    pub(super) fn push(&mut self, name: String, mut shape: String, options: FieldOptions) {
        let field = bit(self.names.len());
        // A notify is local, so two builds may differ in it.
        for (mask, is_set, word) in [
            (&mut self.all, true, ""),
            (&mut self.notified, options.notify, ""),
            (&mut self.conditional, options.conditional, ", conditional"),
            (&mut self.reset, options.reset, ", reset"),
            (&mut self.from_owner, options.from_owner, ", from owner"),
            (&mut self.location, options.location, ", location"),
            (&mut self.velocity, options.velocity, ", velocity"),
        ] {
            if is_set {
                *mask |= field;
                shape.push_str(word);
            }
        }
        self.names.push(name);
        self.shapes.push(shape);
    }
}
