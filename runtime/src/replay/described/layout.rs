//! Codes a type by its nodes, bit for bit as its [`Wire`](crate::Wire) implementation does.

use super::Tree;
use super::scalar::{self, Scalar};
use crate::wire::{
    BitReader, BitWriter, Elements, Malformed, Node, Past, Value, read_edits, read_list,
    show_parts, write_edits, write_list,
};

/// Allows eight nodes for each of the 64 boxes and collections that may lie in one another.
const MAX_NESTING: usize = 512;
/// What a part counts towards its reader's limit on memory. It takes 24 bytes, but the game may have
/// needed only two for it, and what the game could read should be readable here.
const PART_BYTES: usize = 4;
/// More for a part that took no bits, since nothing else bounds the number of those.
const EMPTY_PART_BYTES: usize = 256;
/// A value that would take more memory than this is shown as [`Value::Nothing`].
const MAX_SHOWN_BYTES: usize = 32 << 20;

const UNSOUND: Malformed = Malformed("the description of a type makes no sense");

struct Entry {
    node: Node,
    scalar: Option<Box<dyn Scalar>>,
    /// The indices of the types of its parts, for one variant after another.
    parts: Vec<usize>,
}

/// The checked nodes of one type.
pub(crate) struct Layout(Vec<Entry>);

fn part_count(node: &Node) -> usize {
    match node {
        Node::Scalar(_) | Node::Recursion(_) => 0,
        Node::Array { .. } | Node::Option | Node::Box | Node::List { .. } => 1,
        Node::Result => 2,
        Node::Tuple(count) => *count,
        Node::Choice(variants) => variants.iter().map(|(_, members)| members.len()).sum(),
    }
}

impl Layout {
    /// The layout of a tuple of the types that `nodes` has, but for the last `left_out`.
    pub(crate) fn of_tuple(nodes: &[Node], left_out: usize) -> Result<Self, Malformed> {
        let (mut entries, mut parts) = link(nodes)?;
        parts.truncate(parts.len().checked_sub(left_out).ok_or(UNSOUND)?);
        entries.push(Entry { node: Node::Tuple(parts.len()), scalar: None, parts });
        Ok(Self(entries))
    }

    pub(crate) fn new(nodes: &[Node]) -> Result<Self, Malformed> {
        let (entries, roots) = link(nodes)?;
        if roots.len() == 1 { Ok(Self(entries)) } else { Err(UNSOUND) }
    }

    pub(super) fn root(&self) -> Type<'_> {
        Type { layout: self, index: self.0.len() - 1, depth: 0 }
    }
}

/// Returns the entries in the reverse order of the nodes, and those that are part of no other.
fn link(nodes: &[Node]) -> Result<(Vec<Entry>, Vec<usize>), Malformed> {
    let (mut entries, mut unclaimed) = (Vec::new(), Vec::new());
    for (index, node) in nodes.iter().enumerate().rev() {
        let mut parts =
            unclaimed.split_off(unclaimed.len().checked_sub(part_count(node)).ok_or(UNSOUND)?);
        parts.reverse();
        let (own, scalar) = match node {
            Node::Recursion(outer) => match nodes[..index].get(*outer) {
                Some(Node::Choice(_)) => (*outer, None),
                _ => return Err(UNSOUND),
            },
            Node::Scalar(text) => (index, Some(scalar::parse(text).ok_or(UNSOUND)?)),
            _ => (index, None),
        };
        unclaimed.push(nodes.len() - 1 - own);
        entries.push(Entry { node: node.clone(), scalar, parts });
    }
    unclaimed.reverse();
    Ok((entries, unclaimed))
}

/// One type in a layout, as it is reached from the root.
#[derive(Clone, Copy)]
pub(super) struct Type<'a> {
    layout: &'a Layout,
    index: usize,
    depth: usize,
}

/// The past of one member, which there is only if the base is the same variant.
fn member(past: Option<Past<'_, Tree>>, variant: usize, index: usize) -> Option<Past<'_, Tree>> {
    past?.variant(|whole| whole.parts().get(index).filter(|_| whole.variant() == variant))
}

fn element(past: Past<'_, Tree>, index: usize) -> Option<Past<'_, Tree>> {
    Some(Past { hint: past.hint.for_axis(index), ..past.part(|array| &array.parts()[index]) })
}

impl<'a> Type<'a> {
    fn entry(self) -> &'a Entry {
        &self.layout.0[self.index]
    }

    fn variant_count(self) -> usize {
        match &self.entry().node {
            Node::Choice(variants) => variants.len(),
            Node::Option | Node::Result => 2,
            _ => 1,
        }
    }

    /// The types of a variant's members, or that of the elements over and over.
    pub(super) fn part_types(self, variant: usize) -> impl Iterator<Item = Self> {
        let Entry { node, parts, .. } = self.entry();
        let (indices, count) = match node {
            Node::Array { .. } | Node::List { .. } => (&parts[..], usize::MAX),
            Node::Option => (&parts[..], variant),
            // The flag is set for `Ok`, which is described first.
            Node::Result => (&parts[1 - variant..], 1),
            Node::Choice(variants) => {
                let before = variants[..variant].iter().map(|(_, members)| members.len()).sum();
                (&parts[before..], variants.get(variant).map_or(0, |(_, members)| members.len()))
            }
            _ => (&parts[..], parts.len()),
        };
        let indices = indices.iter().cycle().take(count);
        indices.map(move |&index| Self { index, depth: self.depth + 1, ..self })
    }

    fn element_type(self) -> Self {
        Self { index: self.entry().parts[0], depth: self.depth + 1, ..self }
    }

    pub(super) fn read(
        self,
        past: Option<Past<Tree>>,
        reader: &mut BitReader,
    ) -> Result<Tree, Malformed> {
        if self.depth > MAX_NESTING {
            return Err(Malformed::TOO_DEEP);
        }
        let (entry, start) = (self.entry(), reader.position());
        let tree = match (&entry.scalar, &entry.node) {
            (Some(scalar), _) => scalar.read(past, reader),
            (_, &Node::Array { len, is_vector }) => self.read_array(len, is_vector, past, reader),
            (_, &Node::List { max_len }) => {
                let list = match past.and_then(|past| past.variant(Tree::shared_parts)) {
                    Some(past) => read_edits(self.element_type(), max_len, past, reader),
                    None => read_list(self.element_type(), max_len, reader),
                };
                list.map(|list| Tree::Parts(0, list))
            }
            (_, Node::Result) => self.read_members(None, reader),
            _ => self.read_members(past, reader),
        }?;
        reader.charge(if reader.position() == start { EMPTY_PART_BYTES } else { PART_BYTES })?;
        Ok(tree)
    }

    fn read_array(
        self,
        len: usize,
        is_vector: bool,
        past: Option<Past<Tree>>,
        reader: &mut BitReader,
    ) -> Result<Tree, Malformed> {
        let Some(past) = past else {
            let elements = (0..len).map(|_| self.element_type().read(None, reader));
            return Ok(Tree::of(0, elements.collect::<Result<_, _>>()?));
        };
        let (mut elements, mut index) = (past.base.parts().to_vec(), 0);
        while index < len {
            if !is_vector {
                index += reader.read_up_to(len - index, 0)?;
            }
            if let Some(changed) = elements.get_mut(index) {
                *changed = self.element_type().read(element(past, index), reader)?;
            }
            index += 1;
        }
        Ok(Tree::of(0, elements))
    }

    fn read_members(
        self,
        past: Option<Past<Tree>>,
        reader: &mut BitReader,
    ) -> Result<Tree, Malformed> {
        let (variant, mut members) = (reader.read_choice(self.variant_count())?, Vec::new());
        for (index, part) in self.part_types(variant).enumerate() {
            members.push(match member(past, variant, index) {
                Some(past) if !reader.flag()? => past.base.clone(),
                past => part.read(past, reader)?,
            });
        }
        Ok(Tree::of(variant, members))
    }

    pub(super) fn write(self, tree: &Tree, past: Option<Past<Tree>>, writer: &mut BitWriter) {
        let entry = self.entry();
        match (&entry.scalar, &entry.node) {
            (Some(scalar), _) => scalar.write(tree, past, writer),
            (_, &Node::Array { is_vector, .. }) => {
                self.write_array(tree.parts(), is_vector, past, writer);
            }
            (_, Node::List { .. }) => {
                match past.and_then(|past| past.variant(Tree::shared_parts)) {
                    Some(past) => write_edits(self.element_type(), tree.parts(), past, writer),
                    None => write_list(self.element_type(), tree.parts(), writer),
                }
            }
            (_, Node::Result) => self.write_members(tree, None, writer),
            _ => self.write_members(tree, past, writer),
        }
    }

    fn write_array(
        self,
        elements: &[Tree],
        is_vector: bool,
        past: Option<Past<Tree>>,
        writer: &mut BitWriter,
    ) {
        let (is_whole, mut next) = (is_vector || past.is_none(), 0);
        for (index, tree) in elements.iter().enumerate() {
            let past = past.and_then(|past| element(past, index));
            if is_whole || past.is_some_and(|past| past.base != tree) {
                if !is_whole {
                    writer.write_golomb((index - next) as u64, 0);
                }
                self.element_type().write(tree, past, writer);
                next = index + 1;
            }
        }
        if next < elements.len() {
            writer.write_golomb((elements.len() - next) as u64, 0);
        }
    }

    fn write_members(self, tree: &Tree, past: Option<Past<Tree>>, writer: &mut BitWriter) {
        let variant = tree.variant();
        writer.write_choice(variant, self.variant_count());
        for (index, (part, tree)) in self.part_types(variant).zip(tree.parts()).enumerate() {
            let past = member(past, variant, index);
            if past.is_none_or(|past| writer.flag(past.base != tree)) {
                part.write(tree, past, writer);
            }
        }
    }

    pub(super) fn show(self, tree: &Tree) -> Value {
        self.show_within(tree, &mut { MAX_SHOWN_BYTES }).unwrap_or(Value::Nothing)
    }

    fn show_within(self, tree: &Tree, room_bytes: &mut usize) -> Option<Value> {
        let (entry, variant) = (self.entry(), tree.variant());
        let text_bytes = match &entry.node {
            Node::Choice(variants) => {
                let (name, members) = &variants[variant];
                members.iter().chain([name]).map(|name| size_of_val(name) + name.len()).sum()
            }
            _ => tree.bytes().map_or(0, |bytes| bytes.len()),
        };
        *room_bytes = room_bytes.checked_sub(size_of::<Value>() + text_bytes)?;
        if let Some(scalar) = &entry.scalar {
            return Some(scalar.show(tree));
        }
        let parts = self.part_types(variant).zip(tree.parts());
        let parts = parts.map(|(part, tree)| part.show_within(tree, room_bytes));
        let mut parts = parts.collect::<Option<Vec<_>>>()?;
        Some(match &entry.node {
            Node::Option | Node::Box => parts.pop().unwrap_or(Value::Nothing),
            Node::Result => show_parts(["Err", "Ok"][variant], vec![("", parts.pop()?)]),
            Node::Choice(variants) => {
                let (name, members) = &variants[variant];
                show_parts(name, members.iter().map(String::as_str).zip(parts).collect())
            }
            _ => Value::List(parts),
        })
    }

    /// Appends the numbers in a value, until there are three.
    pub(super) fn add_numbers(self, tree: &Tree, numbers: &mut Vec<f64>) {
        if let Some(scalar) = &self.entry().scalar {
            return numbers.extend(scalar.numbers(tree));
        }
        for (part, tree) in self.part_types(tree.variant()).zip(tree.parts()) {
            if numbers.len() >= 3 {
                return;
            }
            part.add_numbers(tree, numbers);
        }
    }
}

impl Elements for Type<'_> {
    type Repr = Tree;
    /// Each part is charged as it is read.
    const FOOTPRINT: usize = 0;

    fn write(self, tree: &Tree, past: Option<Past<Tree>>, writer: &mut BitWriter) {
        Type::write(self, tree, past, writer);
    }

    fn read(self, past: Option<Past<Tree>>, reader: &mut BitReader) -> Result<Tree, Malformed> {
        Type::read(self, past, reader)
    }
}
