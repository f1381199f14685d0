//! Compares two lists of a schema's lines.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::ops::RangeInclusive;

use super::Line;

/// One way in which two builds cannot talk.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SchemaDifference {
    /// Only the old has this name.
    Removed(String),
    /// Only the new has this name.
    Added(String),
    /// Both have it, in different forms.
    #[non_exhaustive]
    Changed {
        /// Such as `Pawn.health` or `Pawn::fire`.
        name: String,
        /// Its description in the old.
        old: String,
        /// And in the new.
        new: String,
    },
    /// It is declared in another place among the others.
    Moved(String),
    /// A server of the new build does not admit the old one's version.
    #[non_exhaustive]
    Version {
        /// That of the old.
        old: u32,
        /// Those that the new admits.
        accepted: RangeInclusive<u32>,
    },
    /// This has a `since` above the new build's version, so no server of that build can start.
    Premature(String),
}

/// Types of different modules may share a name, so each has its count too.
pub(super) fn numbered(lines: &[Line]) -> Vec<((&str, usize), &str)> {
    let mut counts = BTreeMap::new();
    let numbered = lines.iter().map(|(name, text)| {
        let count = counts.entry(name).and_modify(|count| *count += 1).or_insert(0);
        ((name.as_str(), *count), text.as_str())
    });
    numbered.collect()
}

pub(super) fn between(old: &[Line], new: &[Line]) -> Vec<SchemaDifference> {
    let [old_lines, new_lines] = [old, new].map(numbered);
    let [in_old, in_new] =
        [&old_lines, &new_lines].map(|lines| lines.iter().copied().collect::<BTreeMap<_, _>>());
    let removed_or_changed = old_lines.iter().filter_map(|(key, old)| match in_new.get(key) {
        None => Some(SchemaDifference::Removed(key.0.to_owned())),
        Some(new) if new == old => None,
        Some(new) => Some(SchemaDifference::Changed {
            name: key.0.to_owned(),
            old: (*old).to_owned(),
            new: (*new).to_owned(),
        }),
    });
    let added = new_lines.iter().filter(|(key, _)| !in_old.contains_key(key));
    let kept_in_old = old_lines.iter().filter(|(key, _)| in_new.contains_key(key));
    let kept_in_new = new_lines.iter().filter(|(key, _)| in_old.contains_key(key));
    let moved = kept_in_old.zip(kept_in_new).filter(|(old, new)| old.0 != new.0);
    removed_or_changed
        .chain(added.map(|(key, _)| SchemaDifference::Added(key.0.to_owned())))
        .chain(moved.map(|((key, _), _)| SchemaDifference::Moved(key.0.to_owned())))
        .collect()
}

impl SchemaDifference {
    /// In the words of a refusal, where the old is the server and the new the client.
    pub(super) fn as_refusal(&self) -> String {
        match self {
            Self::Changed { name, old, new } => {
                format!("`{name}` is `{old}` on the server and `{new}` on the client")
            }
            Self::Removed(name) => format!("`{name}` is only on the server"),
            Self::Added(name) => format!("`{name}` is only on the client"),
            Self::Moved(name) => {
                format!("`{name}` is declared in a different order on the server and the client")
            }
            Self::Version { .. } | Self::Premature(_) => self.to_string(),
        }
    }
}

/// Leaves out most of what two descriptions have in common, since a nested type's is long.
fn around_difference(old: &str, new: &str) -> [String; 2] {
    const CONTEXT: usize = 40;
    let [old, new] = [old, new].map(|text| text.chars().collect::<Vec<_>>());
    let same_start = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
    let ends = old[same_start..].iter().rev().zip(new[same_start..].iter().rev());
    let [start, end] = [same_start, ends.take_while(|(old, new)| old == new).count()]
        .map(|same| same.saturating_sub(CONTEXT));
    let dots = |count: usize| if count > 0 { ".." } else { "" };
    [old, new].map(|text| {
        format!("{}{}{}", dots(start), String::from_iter(&text[start..text.len() - end]), dots(end))
    })
}

impl Display for SchemaDifference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Removed(name) => write!(f, "`{}` was removed", name.escape_debug()),
            Self::Added(name) => write!(f, "`{}` was added", name.escape_debug()),
            Self::Changed { name, old, new } => {
                let [old, new] = around_difference(old, new);
                write!(
                    f,
                    "`{}` was `{}` and is `{}`",
                    name.escape_debug(),
                    old.escape_debug(),
                    new.escape_debug()
                )
            }
            Self::Version { old, accepted } => {
                let (oldest, newest) = (accepted.start(), accepted.end());
                write!(
                    f,
                    "version {old} is not among those that are accepted, {oldest} to {newest}"
                )
            }
            Self::Premature(name) => write!(
                f,
                "`{}` has a `since` above the schema's version; raise that with `Schema::version`",
                name.escape_debug()
            ),
            Self::Moved(name) => {
                write!(f, "`{}` is declared in another order", name.escape_debug())
            }
        }
    }
}
