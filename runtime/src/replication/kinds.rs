//! An object's type on the wire.
//!
//! An actor's is its index in the client's schema. The number after the last of those stands for an entity, and is
//! followed by the list of its components. Each end numbers those lists for itself, so they need no table
//! that a late joiner or a key frame would have to be sent, and say nothing of other entities.

use super::{Catalogue, Destination};
use crate::schema::Dialect;
use crate::state::{ComponentIndex, MAX_COMPONENTS_PER_ENTITY};
use crate::wire::{BitReader, BitWriter, Malformed};

/// The most types of component in a schema.
pub(crate) const MAX_COMPONENTS: usize = 1024;
/// The most sets of components that one end keeps a layout for.
pub(crate) const MAX_COMPOSITIONS: usize = 1 << 14;

/// How many numbers a type may have.
pub(super) fn count(numbering @ (game, _): (&impl Catalogue, Option<&Dialect>)) -> usize {
    number(numbering, game.type_count()) + usize::from(game.component_count() > 0)
}

/// With a dialect, it is that client's number.
pub(super) fn number((game, dialect): (&impl Catalogue, Option<&Dialect>), kind: usize) -> usize {
    match dialect {
        Some(dialect) if kind < game.type_count() => dialect.number_of(kind),
        Some(dialect) => dialect.type_count(game.type_count()),
        None => kind.min(game.type_count()),
    }
}

/// The most that [`write_components`] takes, with a flag before it. Gaps of 15 cost the most.
pub(super) fn max_list_bits(game: &impl Catalogue) -> usize {
    match game.component_count() {
        0 => 0,
        count => 16 + (2 * count).min(9 * MAX_COMPONENTS_PER_ENTITY),
    }
}

/// Writes what follows the number of a type, which for an actor is nothing.
pub(super) fn write_components(game: &impl Catalogue, kind: usize, writer: &mut BitWriter) {
    if kind < game.type_count() {
        return;
    }
    let (components, mut next) = (game.components_of(kind), 0);
    writer.write_golomb(components.len() as u64, 2);
    for component in components {
        writer.write_golomb((component - next).into(), 0);
        next = component + 1;
    }
}

/// Without the type's fields, all that follows in the packet would be misread.
#[inline]
pub(super) fn check_actor_type(game: &impl Destination, kind: usize) -> Result<(), Malformed> {
    match game.lacks_type(kind) {
        true => Err(Malformed("the replay has an actor of a type that has changed or is gone")),
        false => Ok(()),
    }
}

/// Reads what follows the `number` of a type, and returns the type.
pub(super) fn read_components(
    game: &mut impl Destination,
    number: usize,
    reader: &mut BitReader,
) -> Result<usize, Malformed> {
    if number < game.type_count() {
        return check_actor_type(game, number).map(|()| number);
    }
    let (mut components, mut next) = (Vec::new(), 0);
    for _ in 0..reader.read_up_to(MAX_COMPONENTS_PER_ENTITY, 2)? {
        let component = next + reader.read_up_to(MAX_COMPONENTS, 0)?;
        if component >= game.component_count() {
            return Err(Malformed("an entity has an unknown component"));
        }
        components.push(component as ComponentIndex);
        next = component + 1;
    }
    game.compose(&components)
        .ok_or(Malformed("an entity has too many fields, or too many have differed"))
}
