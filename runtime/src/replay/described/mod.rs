//! Values of types that are known only by their [`Node`]s, as a tool without the game has them.

mod layout;
mod scalar;

use std::cmp::Ordering;
use std::sync::Arc;

pub(crate) use layout::Layout;

use crate::wire::{
    BitReader, BitWriter, Capture, Exact, Malformed, Past, Repr, Rule, Shape, Shared, Value, Wire,
};

/// A captured value of any type.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Tree {
    Number(i64),
    Bytes(Shared<[u8]>),
    /// The number of a variant, or zero, and the members or elements.
    Parts(u32, Shared<[Tree]>),
}

impl Repr for Tree {}

impl Tree {
    fn of(variant: usize, parts: Vec<Self>) -> Self {
        Self::Parts(variant as u32, Shared::new(parts))
    }

    fn variant(&self) -> usize {
        if let Self::Parts(variant, _) = self { *variant as usize } else { 0 }
    }

    fn shared_parts(&self) -> Option<&Shared<[Self]>> {
        if let Self::Parts(_, parts) = self { Some(parts) } else { None }
    }

    fn parts(&self) -> &[Self] {
        self.shared_parts().map_or(&[], |parts| parts)
    }

    fn bytes(&self) -> Option<&Shared<[u8]>> {
        if let Self::Bytes(bytes) = self { Some(bytes) } else { None }
    }
}

/// A value with its type. It can be a field, because a field is always read against an earlier value.
#[derive(Clone)]
pub(crate) struct Described {
    layout: Arc<Layout>,
    tree: Tree,
}

impl Described {
    /// Reads a whole value of the layout's type.
    pub(crate) fn read_as(layout: Arc<Layout>, reader: &mut BitReader) -> Result<Self, Malformed> {
        let tree = layout.root().read(None, reader)?;
        Ok(Self { layout, tree })
    }

    /// The members of a tuple.
    pub(crate) fn to_values(&self) -> Vec<Value> {
        let members = self.layout.root().part_types(0).zip(self.tree.parts());
        members.map(|(member, tree)| member.show(tree)).collect()
    }

    /// Its first three numbers, with zeros for those that it lacks.
    pub(crate) fn to_xyz(&self) -> [f64; 3] {
        let mut numbers = Vec::new();
        self.layout.root().add_numbers(&self.tree, &mut numbers);
        std::array::from_fn(|axis| numbers.get(axis).copied().unwrap_or(0.0))
    }
}

// Only values of one field are compared, and those have one layout.
impl PartialEq for Described {
    fn eq(&self, other: &Self) -> bool {
        self.tree == other.tree
    }
}

impl Eq for Described {}

impl PartialOrd for Described {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Described {
    fn cmp(&self, other: &Self) -> Ordering {
        self.tree.cmp(&other.tree)
    }
}

impl Repr for Described {}

fn tree_of(past: Past<'_, Described>) -> Option<Past<'_, Tree>> {
    Some(Past { hint: past.hint, ..past.part(|value| &value.tree) })
}

impl Wire for Described {
    type Repr = Self;

    fn describe(_: Rule<Exact>, shape: &mut Shape) {
        shape.push("described");
    }

    fn show(_: Rule<Exact>, value: &Self) -> Value {
        value.layout.root().show(&value.tree)
    }

    fn capture(_: Rule<Exact>, value: &Self, _: &mut Capture) -> Self {
        value.clone()
    }

    fn restore(_: Rule<Exact>, repr: &Self) -> Result<Self, Malformed> {
        Ok(repr.clone())
    }

    fn write(_: Rule<Exact>, repr: &Self, writer: &mut BitWriter) {
        repr.layout.root().write(&repr.tree, None, writer);
    }

    fn read(_: Rule<Exact>, _: &mut BitReader) -> Result<Self, Malformed> {
        Err(Malformed("a value's type is unknown"))
    }

    fn write_delta(_: Rule<Exact>, repr: &Self, past: Past<Self>, writer: &mut BitWriter) {
        repr.layout.root().write(&repr.tree, tree_of(past), writer);
    }

    fn read_delta(
        _: Rule<Exact>,
        past: Past<Self>,
        reader: &mut BitReader,
    ) -> Result<Self, Malformed> {
        let layout = Arc::clone(&past.base.layout);
        let tree = layout.root().read(tree_of(past), reader)?;
        Ok(Self { layout, tree })
    }
}
