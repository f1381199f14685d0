//! A schema as an [`ExportedSchema`]: its lines, and the notes on versions and saves.

use std::collections::BTreeSet;

use super::{Kind, Schema};
use crate::schema::{ExportedSchema, Note, Role};
use crate::wire::{Shape, Version};

pub(super) fn export(schema: &Schema) -> ExportedSchema {
    let (oldest, version) = (schema.oldest_version(), schema.own_version());
    let (premature, revisions, schema) =
        (schema.premature(), schema.revisions(), &schema.current());
    let mut exported = ExportedSchema::new(schema.description());
    exported.note_versions(oldest.0, version.0);
    if let Some((since, name)) = premature {
        exported.note(Note::Premature, name, &since.to_string());
    }
    for revision in revisions.into_iter().filter(|revision| *revision < version) {
        exported.note_older(revision.0, &schema.at(revision).description());
    }
    for name in unsent_types(schema) {
        exported.note(Note::Unsent, name, "");
    }
    let mut renames = BTreeSet::new();
    for kind in schema.kinds() {
        note_saved(kind, &mut exported, &mut renames);
    }
    for (name, was) in renames {
        exported.note(Note::Was, &name, &was);
    }
    exported
}

/// The names of the types that are not sent unless an actor is configured otherwise.
pub(super) fn unsent_types(schema: &Schema) -> BTreeSet<&'static str> {
    let is_sent = |kind: &Kind| kind.settings.remote_role != Role::None;
    let (sent, unsent): (Vec<_>, Vec<_>) = schema.kinds().iter().partition(|kind| is_sent(kind));
    let names = unsent.iter().map(|kind| kind.name);
    names.filter(|name| sent.iter().all(|kind| kind.name != *name)).collect()
}

/// Notes how what a type saves differs from what it sends.
fn note_saved(
    kind: &Kind,
    exported: &mut ExportedSchema,
    renames: &mut BTreeSet<(String, String)>,
) {
    if kind.evolution.is_transient {
        return exported.note(Note::Transient, kind.name, "");
    }
    if kind.evolution.migrate.is_some() {
        exported.note(Note::Migrate, kind.name, "");
    }
    renames.extend(kind.evolution.was.iter().map(|was| (kind.name.to_owned(), (*was).to_owned())));
    let mut note_renames = |name: &str, former: &[&str], shape: &Shape| {
        renames.extend(former.iter().map(|was| (name.to_owned(), (*was).to_owned())));
        renames.extend(shape.renames.iter().map(|(name, was)| (name.clone(), (*was).to_owned())));
    };
    let (sent, saved) = (&kind.codec.descriptor().names, kind.saved_fields());
    for name in sent.iter().filter(|name| saved.iter().all(|field| field.names[0] != **name)) {
        exported.note(Note::Transient, &format!("{}.{name}", kind.name), "");
    }
    for field in &saved {
        let name = format!("{}.{}", kind.name, field.names[0]);
        if !sent.contains(&field.names[0]) {
            exported.note(Note::Persist, &name, &field.shape.text);
        }
        let former: Vec<_> = field.names[1..].iter().map(String::as_str).collect();
        note_renames(&name, &former, &field.shape);
    }
    for timer in kind.dispatch.timers() {
        let (name, mut shape) =
            (format!("{}::{}", kind.name, timer.names[0]), Shape::at(Version::NEWEST));
        (timer.describe)(&mut shape);
        exported.note(Note::Timer, &name, &shape.text);
        note_renames(&name, &timer.names[1..], &shape);
    }
}
