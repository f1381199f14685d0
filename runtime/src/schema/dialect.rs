//! How one client's build differs from its server's.

use std::sync::Arc;

use super::ExportedSchema;
use crate::wire::Version;

/// What a server needs in order to speak to a client as a server of the client's own build would.
#[derive(Clone, Debug)]
pub(crate) struct Dialect {
    version: Version,
    revision: Version,
    /// `None` if both have the same types in the same order.
    numbers: Option<Arc<TypeNumbers>>,
}

#[derive(Debug)]
struct TypeNumbers {
    /// For each of the server's types of actor, its number on the client.
    theirs: Box<[Option<usize>]>,
    /// For each of the client's, its number on the server and how many of its fields have a condition.
    ours: Box<[(Option<usize>, usize)]>,
}

impl Dialect {
    /// That of a client with the server's own build.
    pub(crate) fn native(version: Version) -> Self {
        Self { version, revision: Version::NEWEST, numbers: None }
    }

    /// For a client with the `description`, whose types are the server's `counterparts` among `type_count`.
    pub(crate) fn new(
        revision: Version,
        description: &ExportedSchema,
        (counterparts, type_count): (Vec<Option<usize>>, usize),
    ) -> Self {
        let mut theirs = vec![None; type_count].into_boxed_slice();
        for (number, own) in counterparts.iter().enumerate() {
            own.inspect(|own| theirs[*own] = Some(number));
        }
        let ours = counterparts.into_iter().zip(description.conditional_counts()).collect();
        Self { version: revision, revision, numbers: Some(Arc::new(TypeNumbers { theirs, ours })) }
    }

    /// The same for another version of one revision.
    pub(crate) fn of_version(&self, version: Version) -> Self {
        Self { version, ..self.clone() }
    }

    /// The version that the client says it has.
    pub(crate) fn version(&self) -> Version {
        self.version
    }

    /// The last version with the types of the client's, which stands for all of those so that their clients share
    /// what is encoded. It is [`Version::NEWEST`] for the server's own types.
    #[inline]
    pub(crate) fn revision(&self) -> Version {
        self.revision
    }

    /// Whether the client has one of the server's types. Those past the schema's are not its concern.
    #[inline]
    pub(crate) fn has_type(&self, kind: usize) -> bool {
        self.numbers.as_ref().is_none_or(|numbers| numbers.theirs.get(kind) != Some(&None))
    }

    /// How many types of actor the client has, if the server has `own`.
    #[inline]
    pub(crate) fn type_count(&self, own: usize) -> usize {
        self.numbers.as_ref().map_or(own, |numbers| numbers.ours.len())
    }

    /// The client's number for a type of actor that it has.
    #[inline]
    pub(crate) fn number_of(&self, kind: usize) -> usize {
        let number = self.numbers.as_ref().map_or(Some(kind), |numbers| numbers.theirs[kind]);
        number.expect("a client is sent only the types that it has")
    }

    /// For one of the client's numbers, unless they are the server's: the server's type if it has that, and how many
    /// of the client's fields have a condition.
    pub(crate) fn foreign_type(&self, number: usize) -> Option<(Option<usize>, usize)> {
        Some(self.numbers.as_ref()?.ours[number])
    }
}
