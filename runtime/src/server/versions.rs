//! Decides whether a client's build may join, and how it is spoken to.

use crate::schema::{Dialect, ExportedSchema};
use crate::transport::{Cause, Disconnect};
use crate::wire::Version;
use crate::world::Schema;

/// A run of versions that have the same types.
struct Revision {
    /// As the last of them has it.
    schema: Schema,
    introduction: ExportedSchema,
    fingerprint: u64,
    dialect: Dialect,
}

pub(super) struct Versions {
    schema: Schema,
    /// Those that are accepted, in ascending order.
    revisions: Vec<Revision>,
}

impl Versions {
    #[track_caller]
    pub(super) fn new(schema: &Schema) -> Self {
        let current = schema.own_version();
        if let Some((since, name)) = schema.premature() {
            panic!(
                "`{name}` has `since = {since}`, but the schema's version is {}; raise it with `Schema::version`",
                current.0
            );
        }
        let revision = |last| {
            let older = schema.at(last);
            let introduction = older.introduction();
            let dialect = match last == current {
                true => Dialect::native(current),
                false => schema.dialect(&older, &introduction),
            };
            Revision {
                schema: older,
                fingerprint: introduction.fingerprint(),
                introduction,
                dialect,
            }
        };
        let revisions = schema.revisions().into_iter().map(revision).collect();
        Self { schema: schema.clone(), revisions }
    }

    fn revision_of(&self, version: Version) -> Option<&Revision> {
        let revision =
            self.revisions.iter().find(|revision| version <= revision.schema.own_version());
        revision.filter(|_| version >= self.schema.oldest_version())
    }

    /// For a client that has just what the server expects of its version.
    pub(super) fn recognise(&self, version: Version, fingerprint: u64) -> Option<Dialect> {
        let revision = self.revision_of(version).filter(|it| it.fingerprint == fingerprint)?;
        Some(revision.dialect.of_version(version))
    }

    /// For any other, once it has described its schema.
    pub(super) fn examine(
        &self,
        (version, fingerprint): (Version, u64),
        theirs: &ExportedSchema,
    ) -> Result<Dialect, Disconnect> {
        let incompatible = |message: String| Err(Disconnect::new(Cause::Incompatible, message));
        let (oldest, current) = (self.schema.oldest_version().0, self.schema.own_version().0);
        let revision = match self.revision_of(version) {
            Some(revision) => revision,
            // The versions of another game mean nothing here, and its name is the first difference.
            None if theirs.game() != Some(self.schema.game()) => &self.revisions[0],
            None if version.0 > current => {
                return incompatible(format!(
                    "the client has version {}, and the server is still at version {current}",
                    version.0
                ));
            }
            None => {
                let message =
                    format!("update it from version {} to version {oldest} or later", version.0);
                return Err(Disconnect::new(Cause::Outdated, message));
            }
        };
        if let Some(difference) = theirs.refusal_by(&revision.introduction) {
            return incompatible(difference);
        }
        if theirs.fingerprint() != fingerprint {
            return incompatible(
                "the client's fingerprint does not match its own description".to_owned(),
            );
        }
        Ok(self.schema.dialect(&revision.schema, theirs).of_version(version))
    }
}
