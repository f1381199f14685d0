//! Says from two schemas what would become of the old build's saves in the new.

use std::collections::BTreeSet;
use std::fmt::{self, Display};

use super::shapes::{Members, Type};
use super::{ExportedSchema, Note, types_in};

/// One way in which a save of the old build may not load whole in the new.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum SaveRisk {
    /// The save loads without this type, field, member or timer, and says so.
    Dropped(String),
    /// Some stored values of this field, member or variant do not fit, and a save that has one is refused.
    Unfit(String),
    /// One of those applies to this, unless its actor's `migrate` method sees to it.
    LeftToMigrate(String),
    /// The save is of another game, or of a later version.
    Refused,
}

impl SaveRisk {
    /// Whether data is lost or a save is refused, as far as the schemas can show.
    pub fn is_harmful(&self) -> bool {
        !matches!(self, Self::LeftToMigrate(_))
    }
}

impl Display for SaveRisk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, fate) = match self {
            Self::Dropped(name) => {
                (name, "is dropped from old saves; if it was renamed, add `was`")
            }
            Self::Unfit(name) => (name, "may have stored values that no longer fit; add `migrate`"),
            Self::LeftToMigrate(name) => {
                (name, "does not load by itself, and is left to `migrate`")
            }
            Self::Refused => {
                return f.write_str("old saves are of another game or a later version");
            }
        };
        write!(f, "`{}` {fate}", name.escape_debug())
    }
}

/// Each field and timer that a type saves: what follows the type in its name, and its description.
fn saved_parts<'a>(
    schema: &'a ExportedSchema,
    lines: &'a [(String, String)],
) -> impl Iterator<Item = (&'a str, &'a str)> {
    let sent = lines[1..].iter().map(|(name, text)| (name.as_str(), text.as_str()));
    let sent = sent.filter(|(name, _)| !name.contains("::") && !schema.has(Note::Transient, name));
    let all = sent.chain(schema.notes(Note::Persist)).chain(schema.notes(Note::Timer));
    all.filter_map(|(name, text)| Some((name.strip_prefix(&lines[0].0)?, text)))
        .filter(|(name, _)| name.starts_with(['.', ':']))
}

pub(super) fn find(old: &ExportedSchema, new: &ExportedSchema) -> Vec<SaveRisk> {
    if old.game() != new.game() || old.version() > new.version() {
        return vec![SaveRisk::Refused];
    }
    let saved_types = |schema: &'_ ExportedSchema| -> Vec<Vec<_>> {
        let types =
            types_in(&schema.lines).filter(|lines| !schema.has(Note::Transient, &lines[0].0));
        types.map(<[_]>::to_vec).collect()
    };
    let (mut comparison, types) = (Comparison { new, risks: Vec::new() }, saved_types(new));
    // Several types may have become one, but not two of one name.
    let mut matched = BTreeSet::new();
    for lines in saved_types(old) {
        let name = &lines[0].0;
        let free: Vec<_> =
            (0..types.len()).filter(|index| !matched.contains(&(name.clone(), *index))).collect();
        let names =
            free.iter().map(|index| &types[*index][0].0).map(|name| (name.clone(), name.as_str()));
        match comparison.successor(name, names).map(|place| free[place]) {
            Some(index) => {
                comparison.actor(saved_parts(old, &lines), &types[index]);
                matched.insert((name.clone(), index));
            }
            None => comparison.risks.push(SaveRisk::Dropped(name.clone())),
        }
    }
    let mut seen = BTreeSet::new();
    comparison.risks.into_iter().filter(|risk| seen.insert(risk.clone())).collect()
}

struct Comparison<'a> {
    new: &'a ExportedSchema,
    risks: Vec<SaveRisk>,
}

impl Comparison<'_> {
    /// The place of the one among `candidates`, each a path and a name, that is or was called `old`.
    fn successor<'a>(
        &self,
        old: &str,
        mut candidates: impl Iterator<Item = (String, &'a str)> + Clone,
    ) -> Option<usize> {
        let was_called = |path: &str| self.new.notes(Note::Was).any(|note| note == (path, old));
        let by_name = candidates.clone().position(|(_, name)| name == old);
        by_name.or_else(|| candidates.position(|(path, _)| was_called(&path)))
    }

    fn actor<'a>(
        &mut self,
        old: impl Iterator<Item = (&'a str, &'a str)>,
        new: &[(String, String)],
    ) {
        let (type_name, parts) = (&new[0].0, saved_parts(self.new, new).collect::<Vec<_>>());
        for (part, text) in old {
            let (path, start) = (format!("{type_name}{part}"), self.risks.len());
            let separator = if part.starts_with('.') { "." } else { "::" };
            let alike: Vec<_> =
                parts.iter().filter(|(name, _)| name.starts_with(separator)).collect();
            let names = alike
                .iter()
                .map(|(name, _)| (format!("{type_name}{name}"), &name[separator.len()..]));
            match self.successor(part.trim_start_matches(separator), names) {
                Some(place) => self.value(&path, &Type::parse(text), &Type::parse(alike[place].1)),
                None => self.risks.push(SaveRisk::Dropped(path.clone())),
            }
            if self.risks.len() > start && separator == "::" {
                self.risks.splice(start.., [SaveRisk::Dropped(path)]);
            } else if self.risks.len() > start && self.new.has(Note::Migrate, type_name) {
                self.risks.splice(start.., [SaveRisk::LeftToMigrate(path)]);
            }
        }
    }

    /// It follows the rules of `Wire::read_saved`.
    fn value(&mut self, path: &str, old: &Type, new: &Type) {
        match (old, new) {
            (Type::Integer(old), Type::Integer(new))
                if new.contains(old.start()) && new.contains(old.end()) => {}
            (Type::Integer(_) | Type::Float, Type::Float) => {}
            (Type::Recursion, Type::Recursion) => {}
            (Type::Other(old), Type::Other(new)) if old == new => {}
            (Type::Option(old), Type::Option(new)) => self.value(path, old, new),
            (old, Type::Option(new)) => self.value(path, old, new),
            (Type::List(old, len), Type::List(new, fixed)) if fixed.is_none() || fixed == len => {
                self.value(path, old, new);
            }
            (Type::Result(old), Type::Result(new)) => self.each(path, &**old, &**new),
            (Type::Tuple(old), Type::Tuple(new)) if old.len() == new.len() => {
                self.each(path, old, new)
            }
            (Type::Named(_, old), Type::Named(name, new)) => self.variants(name, old, new),
            _ => self.risks.push(SaveRisk::Unfit(path.to_owned())),
        }
    }

    fn each(&mut self, path: &str, old: &[Type], new: &[Type]) {
        old.iter().zip(new).for_each(|(old, new)| self.value(path, old, new));
    }

    fn variants(&mut self, type_name: &str, old: &[(String, Members)], new: &[(String, Members)]) {
        let path = |variant: &str| match variant {
            "" => type_name.to_owned(),
            variant => format!("{type_name}::{variant}"),
        };
        for (variant, members) in old {
            match self.successor(variant, new.iter().map(|(name, _)| (path(name), name.as_str()))) {
                Some(place) => self.members(&path(&new[place].0), members, &new[place].1),
                None => self.risks.push(SaveRisk::Unfit(path(variant))),
            }
        }
    }

    fn members(&mut self, outer: &str, old: &Members, new: &Members) {
        for (position, (name, ty)) in old.iter().enumerate() {
            let names = new.iter().map(|(name, _)| (format!("{outer}.{name}"), name.as_str()));
            let (path, successor) = match name.as_str() {
                "" => (
                    format!("{outer}.{position}"),
                    new.get(position).filter(|new| new.0.is_empty()),
                ),
                name => (
                    format!("{outer}.{name}"),
                    self.successor(name, names).map(|place| &new[place]),
                ),
            };
            match successor {
                Some((_, new)) => self.value(&path, ty, new),
                None => self.risks.push(SaveRisk::Dropped(path)),
            }
        }
    }
}
