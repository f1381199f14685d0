//! A schema apart from the game that has it.
//!
//! Its *lines* are what peers must agree on. Its *notes* say what older versions had and what is saved.
//! A game that uses none of those features has no notes.

mod differences;
mod save_risks;
mod shapes;
mod text;

use std::collections::{BTreeMap, BTreeSet, VecDeque};

pub use differences::SchemaDifference;
pub use save_risks::SaveRisk;
pub use text::ParseSchemaError;

use super::fingerprint;
use differences::numbered;

/// The description of an actor's type, whose fields and RPCs follow.
pub(crate) const AN_ACTOR: &str = "an actor";
/// In place of a description, for a line that an older version lacks.
const ABSENT: &str = "absent";

/// A name and its description.
type Line = (String, String);

/// The kinds of note. In the text, one is `@word name = text`.
#[derive(Clone, Copy)]
pub(crate) enum Note {
    /// Named `current` and `oldest`.
    Version,
    /// Named by a version, a line's count among those of its name, and that name: the line up to that version.
    Until,
    /// Something whose `since` is above the version, which the lines therefore lack.
    Premature,
    /// A type with `remote_role = none`.
    Unsent,
    Transient,
    Persist,
    Timer,
    Was,
    Migrate,
}

impl Note {
    fn prefix(self) -> &'static str {
        match self {
            Self::Version => "@version ",
            Self::Until => "@until ",
            Self::Premature => "@premature ",
            Self::Unsent => "@unsent ",
            Self::Transient => "@transient ",
            Self::Persist => "@persist ",
            Self::Timer => "@timer ",
            Self::Was => "@was ",
            Self::Migrate => "@migrate ",
        }
    }
}

/// All that two builds must agree on, from [`Schema::export`](crate::Schema::export).
///
/// `Display` and `FromStr` write and read a text of one line for each type, field and RPC, which
/// is meant to be kept under version control.
#[derive(Clone, Debug, Eq)]
pub struct ExportedSchema {
    lines: Vec<Line>,
    notes: Vec<Line>,
}

/// The lines of each type of actor, in the order of the types' numbers.
fn types_in(lines: &[Line]) -> impl Iterator<Item = &[Line]> {
    let types = lines.chunk_by(|_, (name, _)| name.contains(['.', ':']));
    types.filter(|lines| lines[0].1 == AN_ACTOR && lines[0].0 != "game")
}

fn type_of(name: &str) -> &str {
    name.split(['.', ':']).next().unwrap_or(name)
}

impl ExportedSchema {
    pub(crate) fn new(lines: Vec<Line>) -> Self {
        Self { lines, notes: Vec::new() }
    }

    /// Undoes [`Self::to_pairs`].
    pub(crate) fn from_pairs(pairs: Vec<Line>) -> Self {
        let (notes, lines) = pairs.into_iter().partition(|(name, _)| name.starts_with('@'));
        Self { lines, notes }
    }

    /// The lines, and then the notes.
    pub(crate) fn to_pairs(&self) -> Vec<Line> {
        [&self.lines[..], &self.notes].concat()
    }

    pub(crate) fn note(&mut self, note: Note, name: &str, text: &str) {
        self.notes.push((format!("{}{name}", note.prefix()), text.to_owned()));
    }

    pub(crate) fn note_versions(&mut self, oldest: u32, current: u32) {
        if current > 1 {
            self.note(Note::Version, "current", &current.to_string());
            self.note(Note::Version, "oldest", &oldest.to_string());
        }
    }

    /// Notes how the lines of the versions up to `version` differ, back to the last that was noted.
    pub(crate) fn note_older(&mut self, version: u32, older: &[Line]) {
        let (lines, older) = (self.lines.clone(), BTreeMap::from_iter(numbered(older)));
        for (key @ (name, count), text) in numbered(&lines) {
            let old = older.get(&key).copied().unwrap_or(ABSENT);
            if old != text {
                self.note(Note::Until, &format!("{version} {count} {name}"), old);
            }
        }
    }

    fn notes(&self, note: Note) -> impl Iterator<Item = (&str, &str)> {
        let notes = self.notes.iter();
        notes.filter_map(move |(name, text)| {
            Some((name.strip_prefix(note.prefix())?, text.as_str()))
        })
    }

    fn has(&self, note: Note, name: &str) -> bool {
        self.notes(note).any(|(other, _)| other == name)
    }

    fn version_called(&self, name: &str) -> u32 {
        let note = self.notes(Note::Version).find(|(other, _)| *other == name);
        note.and_then(|(_, text)| text.parse().ok()).unwrap_or(1)
    }

    /// The game's own [version](crate::Schema::version).
    pub fn version(&self) -> u32 {
        self.version_called("current")
    }

    pub(crate) fn game(&self) -> Option<&str> {
        self.iter().find_map(|(name, text)| (name == "game").then_some(text))
    }

    /// Each name, such as `Pawn`, `Pawn.health` or `Pawn::fire`, with its description.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.lines.iter().map(|(name, text)| (name.as_str(), text.as_str()))
    }

    /// The number that the handshake compares first. It is the same on every platform.
    pub fn fingerprint(&self) -> u64 {
        fingerprint(self.iter().flat_map(|(name, text)| [name.as_bytes(), text.as_bytes()]))
    }

    fn lines_at(&self, version: u32) -> Vec<Line> {
        let notes = self.notes(Note::Until).filter_map(|(key, text)| {
            let (until, rest) = key.split_once(' ')?;
            let (count, name) = rest.split_once(' ')?;
            Some((until.parse::<u32>().ok()?, (name, count.parse::<usize>().ok()?), text))
        });
        let notes: Vec<_> = notes.filter(|(until, ..)| *until >= version).collect();
        let first = notes.iter().map(|(until, ..)| *until).min();
        let notes = notes.into_iter().filter(|(until, ..)| Some(*until) == first);
        let older: BTreeMap<_, _> = notes.map(|(_, key, text)| (key, text)).collect();
        let lines =
            numbered(&self.lines).into_iter().filter_map(|(key, text)| match older.get(&key) {
                Some(&ABSENT) => None,
                old => Some((key.0.to_owned(), old.map_or(text, |old| old).to_owned())),
            });
        lines.collect()
    }

    /// Every difference from this, the old, to `new` that keeps a client of the old from a server of the new. What was
    /// added with `since` is none, and nor is a type that is never sent.
    pub fn differences(&self, new: &Self) -> Vec<SchemaDifference> {
        if let Some((name, _)) = new.notes(Note::Premature).next() {
            return vec![SchemaDifference::Premature(name.to_owned())];
        }
        let (old, accepted) = (self.version(), new.version_called("oldest")..=new.version());
        if !accepted.contains(&old) && self.game() == new.game() {
            return vec![SchemaDifference::Version { old, accepted }];
        }
        self.differences_from(&Self { lines: new.lines_at(old), notes: new.notes.clone() })
    }

    /// [`Self::differences`] for a `new` whose lines are already those of this one's version.
    pub(crate) fn differences_from(&self, new: &Self) -> Vec<SchemaDifference> {
        let [old, new] = self.lines_that_count(new);
        differences::between(&old, &new)
    }

    /// The first of [`Self::differences_from`], for a client with this schema.
    pub(crate) fn refusal_by(&self, server: &Self) -> Option<String> {
        let [client, server] = self.lines_that_count(server);
        differences::between(&server, &client).first().map(SchemaDifference::as_refusal)
    }

    /// Those of this schema and of the `new`, without the types that are never sent.
    fn lines_that_count(&self, new: &Self) -> [Vec<Line>; 2] {
        let [ours, theirs] = [self, new].map(|schema| {
            schema.notes(Note::Unsent).map(|(name, _)| name).collect::<BTreeSet<_>>()
        });
        let in_new: BTreeSet<_> = types_in(&new.lines).map(|lines| lines[0].0.as_str()).collect();
        let counts = |(name, _): &&Line| {
            let name = type_of(name);
            let is_unsent = theirs.contains(name) || ours.contains(name) && !in_new.contains(name);
            name == "game" || !is_unsent
        };
        [self, new].map(|schema| Vec::from_iter(schema.lines.iter().filter(counts).cloned()))
    }

    /// What would go wrong if a server of the `new` build loaded this one's saves.
    ///
    /// It cannot see into a `serde` field, or whether the type of a struct's new member has a `Default`.
    pub fn save_risks(&self, new: &Self) -> Vec<SaveRisk> {
        save_risks::find(self, new)
    }

    /// For each type of actor by its number, the number of the same type in `other`.
    pub(crate) fn counterparts(&self, other: &Self) -> Vec<Option<usize>> {
        let mut others = BTreeMap::<_, VecDeque<_>>::new();
        for (number, lines) in types_in(&other.lines).enumerate() {
            others.entry(lines).or_default().push_back(number);
        }
        types_in(&self.lines).map(|lines| others.get_mut(lines)?.pop_front()).collect()
    }

    /// For each type of actor by its number, how many of its fields have a condition.
    pub(crate) fn conditional_counts(&self) -> impl Iterator<Item = usize> {
        let is_conditional = |(_, text): &&Line| {
            text.rsplit_once(", default ")
                .is_some_and(|(_, options)| options.contains(", conditional"))
        };
        types_in(&self.lines).map(move |lines| lines.iter().filter(is_conditional).count())
    }
}

/// The first release did not note which types are never sent, and its texts still equal their schemas. So does
/// that of an old build equal the schema of a later one that is given its version.
impl PartialEq for ExportedSchema {
    fn eq(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(|schema| {
            let ignored = [Note::Unsent, Note::Premature].map(Note::prefix);
            schema
                .notes
                .iter()
                .filter(move |(name, _)| !ignored.iter().any(|it| name.starts_with(it)))
        });
        self.lines == other.lines && ours.eq(theirs)
    }
}
