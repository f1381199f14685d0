//! A type's encoding in words. Two builds can talk if their shapes are the same.

use std::any::TypeId;
use std::fmt::{Display, Write};

/// The text that describes a type on the wire.
#[derive(Debug, Default)]
pub struct Shape {
    pub(crate) text: String,
    open: Vec<TypeId>,
}

impl Shape {
    /// Appends to the description.
    pub fn push(&mut self, text: impl Display) {
        // Writing to a `String` cannot fail.
        let _ = write!(self.text, "{text}");
    }

    /// Describes a named type, or only names it where it contains itself.
    pub fn named<T: 'static>(&mut self, name: &str, describe: impl FnOnce(&mut Self)) {
        self.push(name);
        if !self.open.contains(&TypeId::of::<T>()) {
            self.open.push(TypeId::of::<T>());
            describe(self);
            self.open.pop();
        }
    }
}

/// A type's name without module paths, which differ between a game's client and server crates.
pub(crate) fn short_type_name<T: ?Sized>() -> String {
    std::any::type_name::<T>()
        .split_inclusive(|c: char| !(c.is_alphanumeric() || "_:{}".contains(c)))
        .filter_map(|path| path.rsplit("::").next())
        .collect()
}
