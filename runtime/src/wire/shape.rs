//! A type's encoding as data. Two builds can talk if their shapes are the same.

use std::any::TypeId;
use std::fmt::{Display, Write};

use serde::{Deserialize, Serialize};

use super::lane_kinds::lanes_of;
use super::{LaneKind, Version};

/// One type in a [`Shape`]. The nodes of its parts follow it, each with its own.
// Replays store these, so the names must not change.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Node {
    /// A type without parts, by its text.
    Scalar(String),
    Array {
        len: usize,
        /// A delta has every element, and not only those that changed.
        is_vector: bool,
    },
    Tuple(usize),
    Option,
    Result,
    Box,
    /// A list or a set; or a map, as a list of pairs.
    List {
        max_len: usize,
    },
    /// An enum's variants, each with the names of its members. A struct is one variant without a name.
    Choice(Vec<(String, Vec<String>)>),
    /// A type that contains itself, by the index of its node.
    Recursion(usize),
}

/// Describes a type on the wire: as a text to compare, and as nodes to decode by.
#[derive(Debug, Default)]
pub struct Shape {
    pub(crate) text: String,
    pub(crate) nodes: Vec<Node>,
    /// It holds an engine's entities.
    pub(crate) has_entities: bool,
    /// What was added later than this is left out.
    version: Version,
    /// Each `since` that was met, with the name of what has it.
    pub(crate) additions: Vec<(u32, String)>,
    /// Each member and variant that has a `was`, such as `Item.count` or `Tool::Axe`, with that.
    pub(crate) renames: Vec<(String, &'static str)>,
    /// The lanes of each scalar among the nodes.
    scalars: Vec<&'static [LaneKind]>,
    /// The named types that are being described, with the indices of their nodes.
    enclosing: Vec<(TypeId, usize)>,
}

impl Shape {
    pub(crate) fn at(version: Version) -> Self {
        Self { version, ..Self::default() }
    }

    /// Whether a variant or a member that was added in `since` is to be described.
    pub fn has(&mut self, name: &str, since: u32) -> bool {
        self.additions.push((since, name.to_owned()));
        self.version.knows(since)
    }

    /// Notes that a variant or a member was saved under another name.
    pub fn rename(&mut self, name: &str, was: &'static str) {
        self.renames.push((name.to_owned(), was));
    }

    /// Appends to the text alone.
    pub fn push(&mut self, text: impl Display) {
        // Writing to a `String` cannot fail.
        let _ = write!(self.text, "{text}");
    }

    /// Describes a type without parts, which is not made of floats.
    pub(crate) fn scalar(&mut self, text: impl Display) {
        self.scalar_in(&[LaneKind::Discrete], text);
    }

    /// The lanes of the type, if it is flat.
    pub(crate) fn lanes(&self) -> Vec<LaneKind> {
        lanes_of(&mut self.nodes.iter(), &mut self.scalars.iter().copied())
    }

    /// Describes a type without parts that has these lanes.
    pub(crate) fn scalar_in(&mut self, lanes: &'static [LaneKind], text: impl Display) {
        self.scalars.push(lanes);
        let text = text.to_string();
        self.text.push_str(&text);
        self.nodes.push(Node::Scalar(text));
    }

    /// Starts a type whose parts are described next.
    pub(crate) fn open(&mut self, text: &str, node: Node) {
        self.text.push_str(text);
        self.nodes.push(node);
    }

    /// Describes a named type by its variants, or only names it where it contains itself.
    pub fn named<T: 'static>(&mut self, name: &str, describe: impl FnOnce(&mut Self)) {
        if self.enter(name, TypeId::of::<T>()) {
            describe(self);
            self.enclosing.pop();
        }
    }

    /// Says whether the type is still to be described.
    fn enter(&mut self, name: &str, id: TypeId) -> bool {
        if let Some(&(_, index)) = self.enclosing.iter().find(|(other, _)| *other == id) {
            self.open(name, Node::Recursion(index));
            return false;
        }
        self.enclosing.push((id, self.nodes.len()));
        self.open(name, Node::Choice(Vec::new()));
        true
    }

    /// Starts a variant of the named type. Its members and a closing bracket follow.
    pub fn variant(&mut self, name: &str) {
        self.push(format_args!("{}{name}(", if name.is_empty() { "" } else { " | " }));
        if let Some(variants) = self.variants_mut() {
            variants.push((name.to_owned(), Vec::new()));
        }
    }

    /// Starts a member of that variant. One of a tuple has an empty name.
    pub fn member(&mut self, name: &str) {
        let Some((_, members)) = self.variants_mut().and_then(|all| all.last_mut()) else { return };
        members.push(name.to_owned());
        let comma = if members.len() == 1 { "" } else { ", " };
        self.push(format_args!("{comma}{name}{}", if name.is_empty() { "" } else { ": " }));
    }

    fn variants_mut(&mut self) -> Option<&mut Vec<(String, Vec<String>)>> {
        match &mut self.nodes[self.enclosing.last()?.1] {
            Node::Choice(variants) => Some(variants),
            _ => None,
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
