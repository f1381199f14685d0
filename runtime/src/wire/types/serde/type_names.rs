//! Recognises foreign types by their names, because serde's traits say nothing else about them.
//!
//! The compiler does not promise to keep these names. The tests fail if those of std or serde change.

use std::any::type_name;

/// Each hash collection, and the position of the hasher among its type arguments.
const HASH_COLLECTIONS: [(&str, usize); 4] = [
    ("std::collections::hash::map::HashMap<", 2),
    ("std::collections::hash::set::HashSet<", 1),
    ("hashbrown::map::HashMap<", 2),
    ("hashbrown::set::HashSet<", 1),
];

#[derive(PartialEq, Eq)]
pub(super) enum HashOrder {
    /// It differs from run to run.
    Random,
    /// It depends only on the order of insertion.
    Fixed,
}

/// The order of `C`, if that is a hash map or set, or a reference to one.
pub(super) fn hash_order<C>() -> Option<HashOrder> {
    let name = type_name::<C>().trim_start_matches('&');
    let (arguments, position) = HASH_COLLECTIONS
        .iter()
        .find_map(|(prefix, position)| Some((name.strip_prefix(prefix)?, *position)))?;
    // The compiler leaves out an argument that is the default.
    let is_random = arguments_from(arguments, position).is_none_or(|hasher| {
        hasher.contains("RandomState") || hasher.contains("DefaultHashBuilder")
    });
    Some(if is_random { HashOrder::Random } else { HashOrder::Fixed })
}

/// What is left of a list of type arguments after the first `count`.
fn arguments_from(arguments: &str, mut count: usize) -> Option<&str> {
    let mut depth = 0;
    for (index, byte) in arguments.bytes().enumerate() {
        match byte {
            b'<' | b'(' | b'[' => depth += 1,
            b'>' | b')' | b']' => depth -= 1,
            b',' if depth == 0 && count == 1 => return Some(&arguments[index + 1..]),
            b',' if depth == 0 => count -= 1,
            _ => {}
        }
    }
    None
}

/// Whether `T` is the tree in which serde buffers an untagged or internally tagged enum, or the
/// flattened fields of a struct, before it builds the real value.
pub(super) fn is_buffer<T>() -> bool {
    let name = type_name::<T>();
    name.contains("private::content::") || name.contains("private::de::content::")
}

/// Whether `T` is that tree itself, and not a type that holds it. This is the quicker test.
pub(super) fn is_bare_buffer<T>() -> bool {
    type_name::<T>().starts_with("serde") && is_buffer::<T>()
}
