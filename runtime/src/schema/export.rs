//! A schema as text, apart from the game that has it.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::str::FromStr;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

use super::fingerprint;

const HEADER: &str = "netrole schema ";
const FORMAT: &str = "1";
const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');

/// All that two builds must agree on, from [`Schema::export`](crate::Schema::export).
///
/// `Display` and `FromStr` write and read a text of one line for each type, field and RPC, which
/// is meant to be kept under version control.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExportedSchema(pub(crate) Vec<(String, String)>);

/// Why a text is not an [`ExportedSchema`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ParseSchemaError {
    /// It does not have the first line.
    #[error("it is not a schema, whose first line is `{HEADER}{FORMAT}`")]
    NotASchema,
    /// A later release wrote it.
    #[error("it is a schema of format {0:?}, and this release reads format {FORMAT}")]
    LaterFormat(String),
    /// A line is not a name and a description.
    #[error("line {0} is not of the form `name = description`")]
    BadLine(usize),
}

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
}

impl ExportedSchema {
    /// Each name, such as `Pawn`, `Pawn.health` or `Pawn::fire`, with its description.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, text)| (name.as_str(), text.as_str()))
    }

    /// The number that the handshake compares. It is the same on every platform.
    pub fn fingerprint(&self) -> u64 {
        fingerprint(self.iter().flat_map(|(name, text)| [name.as_bytes(), text.as_bytes()]))
    }

    /// Every difference from this, the old, to `new`. The builds can talk if there is none.
    pub fn differences(&self, new: &Self) -> Vec<SchemaDifference> {
        let [old_lines, new_lines] = [self, new].map(Self::numbered);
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

    /// Types of different modules may share a name, so each has its count too.
    fn numbered(&self) -> Vec<((&str, usize), &str)> {
        let mut counts = BTreeMap::new();
        self.iter()
            .map(|(name, text)| {
                ((name, *counts.entry(name).and_modify(|count| *count += 1).or_insert(0)), text)
            })
            .collect()
    }
}

impl Display for ExportedSchema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{HEADER}{FORMAT}")?;
        self.iter().try_for_each(|(name, text)| {
            // Editors strip spaces from the end of a line.
            let text = utf8_percent_encode(text, ESCAPED).to_string();
            let (start, end) = (text.len() - text.trim_start().len(), text.trim_end().len());
            let spaces = |count: usize| "%20".repeat(count);
            let trailing = text.len() - end.max(start);
            writeln!(
                f,
                "{} = {}{}{}",
                utf8_percent_encode(name, ESCAPED),
                spaces(start),
                text.trim(),
                spaces(trailing)
            )
        })
    }
}

impl FromStr for ExportedSchema {
    type Err = ParseSchemaError;

    fn from_str(text: &str) -> Result<Self, ParseSchemaError> {
        let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim).zip(1..);
        let mut lines = lines.filter(|(line, _)| !line.is_empty());
        match lines.next().and_then(|(line, _)| line.strip_prefix(HEADER)) {
            Some(FORMAT) => {}
            Some(other) if other.parse::<u32>().is_ok() => {
                return Err(ParseSchemaError::LaterFormat(other.to_owned()));
            }
            _ => return Err(ParseSchemaError::NotASchema),
        }
        let decode = |text: &str| percent_decode_str(text.trim()).decode_utf8_lossy().into_owned();
        let pairs = lines.map(|(line, number)| {
            line.split_once('=')
                .map(|(name, text)| (decode(name), decode(text)))
                .ok_or(ParseSchemaError::BadLine(number))
        });
        pairs.collect::<Result<_, _>>().map(Self)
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
            Self::Moved(name) => {
                write!(f, "`{}` is declared in another order", name.escape_debug())
            }
        }
    }
}
